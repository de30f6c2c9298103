import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Utils;

/** Usage: Agent PROPERTIES. Does with the Java client what each line of JSON asks for. */
final class Agent {
  private final Clients clients;
  private final Map<String, Producer<String, String>> producers = new HashMap<>();
  private final Map<String, List<Future<RecordMetadata>>> pending = new HashMap<>();
  private final Map<String, Member> members = new HashMap<>();

  private Agent(Clients clients) {
    this.clients = clients;
  }

  public static void main(String[] arguments) throws Exception {
    var agent = new Agent(new Clients(Utils.loadProps(arguments[0])));
    var json = new ObjectMapper();
    var input = new Scanner(System.in, "UTF-8");
    while (input.hasNextLine()) {
      Map<String, Object> answer = new HashMap<>();
      try {
        answer.put("result", agent.serve(json.readTree(input.nextLine())));
      } catch (RuntimeException | ExecutionException failure) {
        failure.printStackTrace();
        answer = Map.of("error", failure.toString(), "code", Clients.codeOf(failure));
      }
      System.out.println(json.writeValueAsString(answer));
    }
  }

  private Object serve(JsonNode request) throws ExecutionException, InterruptedException {
    String name = request.path("name").asText();
    switch (request.get("operation").asText()) {
      case "open" -> producers.put(name, clients.producer(request));
      case "send" -> send(name, request);
      case "begin" -> producers.get(name).beginTransaction();
      case "commit" -> producers.get(name).commitTransaction();
      case "abort" -> producers.get(name).abortTransaction();
      case "copy" -> copy(request);
      case "join" -> members.put(name, Member.start(clients.member(request), request));
      case "leave" -> members.remove(name).leave();
      case "flush" -> {
        return flush(name);
      }
      case "read" -> {
        return read(request);
      }
      case "observe" -> {
        return members.get(name).observe();
      }
      default -> throw new IllegalArgumentException(request.toString());
    }
    return null;
  }

  private void send(String name, JsonNode request) {
    for (JsonNode fields : request.get("records")) {
          var record = new ProducerRecord<>(request.get("topic").asText(),
              fields.get("partition").asInt(), fields.get("timestamp").asLong(),
              fields.get("key").textValue(), fields.get("value").textValue());
          for (var header : fields.get("headers").properties()) {
            record.headers().add(header.getKey(), Utils.utf8(header.getValue().asText()));
          }
          pending.computeIfAbsent(name, key -> new ArrayList<>())
              .add(producers.get(name).send(record));
        }
    }

    private List<Long> flush(String name) throws ExecutionException, InterruptedException {
      List<Long> offsets = new ArrayList<>();
      for (var future : pending.remove(name)) {
        offsets.add(future.get().offset());
      }
      return offsets;
    }

    private List<Map<String, Object>> read(JsonNode request) {
      var place =
          new TopicPartition(request.get("topic").asText(), request.get("partition").asInt());
      try (var consumer = clients.reader(request.path("isolation").asText("read_committed"))) {
        consumer.assign(List.of(place));
        long offset = request.path("offset").asLong();
        if (request.has("since")) {
          var found = consumer.offsetsForTimes(Map.of(place, request.get("since").asLong()));
          offset = found.get(place).offset();
        }
        consumer.seek(place, offset);
        var records = Clients.take(consumer, request.get("count").asInt());
        return records.stream().map(Agent::fieldsOf).toList();
      }
    }

    private static Map<String, Object> fieldsOf(ConsumerRecord<String, String> record) {
      Map<String, String> headers = new LinkedHashMap<>();
      record.headers().forEach(header -> headers.put(header.key(), Utils.utf8(header.value())));
      Map<String, Object> fields = new HashMap<>(Map.of("partition", record.partition(), "offset",
          record.offset(), "timestamp", record.timestamp(), "headers", headers));
      fields.put("key", record.key());
      fields.put("value", record.value());
      return fields;
    }

    private void copy(JsonNode request) {
      try (var producer = clients.producer(request); var consumer = clients.member(request)) {
        consumer.subscribe(List.of(request.get("topic").asText()));
        var records = Clients.take(consumer, request.get("count").asInt());
        producer.beginTransaction();
        for (var record : records) {
          producer.send(new ProducerRecord<>(request.get("target").asText(), record.value()));
        }
        producer.flush();
        producer.sendOffsetsToTransaction(Clients.offsetsAfter(records), consumer.groupMetadata());
        if (request.get("commit").asBoolean()) {
          producer.commitTransaction();
        } else {
          producer.abortTransaction();
        }
      }
    }
  }
