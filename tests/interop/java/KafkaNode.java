import kafka.Kafka;
import kafka.tools.StorageTool;

/** Usage: KafkaNode PROPERTIES CLUSTER_ID. Formats a new data folder, and runs Apache Kafka. */
final class KafkaNode {
  public static void main(String[] arguments) {
    String[] format = {
        "format", "--ignore-formatted", "--config", arguments[0], "--cluster-id=" + arguments[1]};
    if (StorageTool.execute(format, System.out) != 0) {
      System.exit(1);
    }
    Kafka.main(new String[] {arguments[0]});
  }
}
