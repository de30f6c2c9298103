import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Utils;

/** Opens the producers and consumers that an agent's requests describe. */
final class Clients {
  static final Duration POLL = Duration.ofMillis(100);
  private final Properties access;

  Clients(Properties access) {
    this.access = access;
  }

  Producer<String, String> producer(JsonNode request) {
    var settings = Utils.propsToMap(access);
    settings.put("compression.type", request.path("codec").asText("none"));
    if (request.has("transactional_id")) {
      settings.put("transactional.id", request.get("transactional_id").asText());
      settings.put("transaction.timeout.ms", request.path("timeout_ms").asInt(60000));
    }
    var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    if (request.has("transactional_id")) {
      producer.initTransactions();
    }
    return producer;
  }

  Consumer<String, String> reader(String isolation) {
    return consumer(Map.of("isolation.level", isolation, "auto.offset.reset", "none"));
  }

  Consumer<String, String> member(JsonNode request) {
    Map<String, Object> settings = new HashMap<>(
        Map.of("group.id", request.get("group").asText(), "auto.offset.reset", "earliest"));
    String protocol = request.get("protocol").asText();
    if (protocol.equals("consumer")) {
      settings.put("group.protocol", "consumer");
    } else {
      settings.put("heartbeat.interval.ms", 200);
      settings.put("partition.assignment.strategy",
          List.of(
              protocol.equals("eager") ? RangeAssignor.class : CooperativeStickyAssignor.class));
    }
    if (request.has("instance")) {
      settings.put("group.instance.id", request.get("instance").asText());
    }
    return consumer(settings);
  }

  private Consumer<String, String> consumer(Map<String, Object> own) {
    var settings = Utils.propsToMap(access);
    settings.putAll(own);
    settings.putAll(Map.of("enable.auto.commit", false, "fetch.max.wait.ms", 100));
    return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
  }

  static List<ConsumerRecord<String, String>> take(Consumer<String, String> consumer, int count) {
    List<ConsumerRecord<String, String>> records = new ArrayList<>();
    while (records.size() < count) {
      consumer.poll(POLL).forEach(records::add);
    }
    return records.subList(0, count);
  }

  static Map<TopicPartition, OffsetAndMetadata> offsetsAfter(
      List<ConsumerRecord<String, String>> records) {
    Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
    for (var record : records) {
      offsets.put(new TopicPartition(record.topic(), record.partition()),
          new OffsetAndMetadata(record.offset() + 1, record.leaderEpoch(), ""));
    }
    return offsets;
  }

  /** The protocol's error code behind a failure, or -1. */
  static int codeOf(Throwable failure) {
    if (failure instanceof OffsetOutOfRangeException) {
      return Errors.OFFSET_OUT_OF_RANGE.code();
    }
    if (failure instanceof ApiException) {
      return Errors.forException(failure).code();
    }
    return failure == null ? -1 : codeOf(failure.getCause());
  }
}
