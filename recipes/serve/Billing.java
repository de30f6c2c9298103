import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Turns orders into invoices with Kafka's Java client, for failover_drill.lua.
 *
 * <pre>java -cp 'KAFKA/libs/*' Billing.java BOOTSTRAP NAME</pre>
 */
public final class Billing {
  public static void main(String[] arguments) throws InterruptedException {
    if (arguments.length != 2) {
      System.err.println("usage: Billing BOOTSTRAP NAME, which is its client.id and its group");
      System.exit(2);
    }
    while (true) {
      try {
        work(arguments[0], arguments[1]);
      } catch (KafkaException | ExecutionException failure) {
        System.err.println("starting afresh after: " + failure);
      }
    }
  }

  private static void work(String bootstrap, String name)
      throws InterruptedException, ExecutionException {
    try (var producer = newProducer(bootstrap, name); var consumer = newConsumer(bootstrap, name)) {
      consumer.subscribe(List.of("orders"));
      while (true) {
        var orders = consumer.poll(Duration.ofSeconds(1));
        for (var order : orders) {
          process(producer, name, order);
        }
        if (!orders.isEmpty()) {
          consumer.commitSync(Duration.ofSeconds(3));
        }
      }
    }
  }

  private static void process(Producer<String, String> producer, String group,
                              ConsumerRecord<byte[], byte[]> order)
      throws InterruptedException, ExecutionException {
    Thread.sleep(10); // the work
    producer.send(new ProducerRecord<>("invoices", "invoice for order " + order.offset())).get();
    // The receipt tells mirrorsim that this record is done. It goes out before the commit.
    String receipt = group + " " + order.topic() + " " + order.partition() + " " + order.offset();
    producer.send(new ProducerRecord<>("receipts", receipt)).get();
    System.out.println(order.offset());
  }

  private static Properties common(String bootstrap, String name) {
    var config = new Properties();
    config.put("bootstrap.servers", bootstrap);
    config.put("client.id", name);
    config.put("request.timeout.ms", "3000");
    return config;
  }

  private static KafkaProducer<String, String> newProducer(String bootstrap, String name) {
    var config = common(bootstrap, name);
    config.put("linger.ms", "0");
    config.put("delivery.timeout.ms", "3000");
    config.put("max.block.ms", "3000");
    return new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
  }

  private static KafkaConsumer<byte[], byte[]> newConsumer(String bootstrap, String name) {
    var config = common(bootstrap, name);
    config.put("group.id", name);
    config.put("enable.auto.commit", "false");
    config.put("auto.offset.reset", "earliest");
    config.put("max.poll.records", "50");
    config.put("session.timeout.ms", "6000");
    config.put("heartbeat.interval.ms", "1000");
    return new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }
}
