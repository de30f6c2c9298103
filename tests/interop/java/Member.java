import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.common.TopicPartition;

/** A group's member that polls and commits in the background. */
final class Member extends Thread implements ConsumerRebalanceListener {
  private final Consumer<String, String> consumer;
  private final List<Integer> owned = new ArrayList<>();
  private final List<String> values = new ArrayList<>();
  private int revoked;
  private int lost;
  private volatile int code;
  private volatile boolean leaving;

  private Member(Consumer<String, String> consumer) {
    this.consumer = consumer;
  }

  static Member start(Consumer<String, String> consumer, JsonNode request) {
    var member = new Member(consumer);
    if (request.has("pattern")) {
      consumer.subscribe(new SubscriptionPattern(request.get("pattern").asText()), member);
    } else {
      consumer.subscribe(List.of(request.get("topic").asText()), member);
    }
    member.start();
    return member;
  }

  @Override
  public void run() {
    try {
      while (!leaving) {
        var records = consumer.poll(Clients.POLL);
        if (!records.isEmpty()) {
          consumer.commitSync();
          note(records);
        }
      }
    } catch (RuntimeException failure) {
      failure.printStackTrace();
      code = Clients.codeOf(failure);
    }
  }

  void leave() throws InterruptedException {
    leaving = true;
    join();
    consumer.close();
  }

  synchronized Map<String, Object> observe() {
    return Map.of("owned", owned.stream().sorted().toList(), "revoked", revoked, "lost", lost,
        "values", List.copyOf(values), "code", code);
  }

  @Override
  public synchronized void onPartitionsAssigned(Collection<TopicPartition> partitions) {
    partitions.forEach(partition -> owned.add(partition.partition()));
  }

  @Override
  public synchronized void onPartitionsRevoked(Collection<TopicPartition> partitions) {
    revoked += giveUp(partitions);
  }

  @Override
  public synchronized void onPartitionsLost(Collection<TopicPartition> partitions) {
    lost += giveUp(partitions);
  }

  private int giveUp(Collection<TopicPartition> partitions) {
    partitions.forEach(partition -> owned.remove(Integer.valueOf(partition.partition())));
    return partitions.size();
  }

  private synchronized void note(ConsumerRecords<String, String> records) {
    records.forEach(record -> values.add(record.value()));
  }
}
