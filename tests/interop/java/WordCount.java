import java.util.List;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.state.Stores;

/**
 * Usage: WordCount PROPERTIES STATE_FOLDER. Writes each word of the topic "lines" to "counts", with
 * how often it has occurred so far, exactly once. It runs until it is killed or fails.
 */
final class WordCount {
  public static void main(String[] arguments) throws Exception {
    var settings = Utils.loadProps(arguments[0]);
    settings.put("application.id", "word-count");
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("state.dir", arguments[1]);
    settings.put("statestore.cache.max.bytes", 0); // every count is written, not only the latest
    settings.put("repartition.purge.interval.ms", 500);
    settings.put("main.consumer.group.instance.id", "only"); // a successor need not wait

    var builder = new StreamsBuilder();
    builder.stream("lines", Consumed.with(Serdes.String(), Serdes.String()))
        .flatMapValues(line -> List.of(line.split(" ")))
        .groupBy((key, word) -> word, Grouped.with("words", Serdes.String(), Serdes.String()))
        .count(Materialized.as(Stores.inMemoryKeyValueStore("totals")))
        .toStream()
        .mapValues(total -> total.toString())
        .to("counts", Produced.with(Serdes.String(), Serdes.String()));

    var streams = new KafkaStreams(builder.build(), settings);
    streams.setStateListener((state, previous) -> {
      if (state == KafkaStreams.State.ERROR) {
        Runtime.getRuntime().halt(1);
      }
    });
    streams.start();
  }
}
