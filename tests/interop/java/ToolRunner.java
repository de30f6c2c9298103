import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Map;
import java.util.Scanner;
import org.apache.kafka.common.utils.Exit;

/**
 * Runs Kafka's tools without a JVM for each. A line of input is a JSON array of a main class and
 * its arguments. A line of output is a JSON object of the exit status and what the tool printed.
 */
final class ToolRunner {
  private static final ObjectMapper JSON = new ObjectMapper();
  // Scala keeps the streams that it first sees, so they are emptied rather than replaced.
  private static final ByteArrayOutputStream OUTPUT = new ByteArrayOutputStream();
  private static final ByteArrayOutputStream ERRORS = new ByteArrayOutputStream();
  private static Map<String, Object> outcome;

  public static void main(String[] unused) throws Exception {
    PrintStream answers = System.out;
    System.setOut(new PrintStream(OUTPUT, true));
    System.setErr(new PrintStream(ERRORS, true));
    Exit.setExitProcedure((status, message) -> {
      finish(status);
      throw new Error("the tool has exited");
    });
    var input = new Scanner(System.in);
    while (input.hasNextLine()) {
      run(JSON.readValue(input.nextLine(), String[].class));
      answers.println(JSON.writeValueAsString(outcome));
    }
  }

  /** A tool may catch the error that stands for its exit, and go on. A process would not. */
  private static void finish(int status) {
    if (outcome == null) {
      outcome =
          Map.of("returncode", status, "stdout", OUTPUT.toString(), "stderr", ERRORS.toString());
    }
  }

  private static void run(String[] words) throws ReflectiveOperationException {
    Method main = Class.forName(words[0]).getMethod("main", String[].class);
    outcome = null;
    OUTPUT.reset();
    ERRORS.reset();
    try {
      main.invoke(null, (Object) Arrays.copyOfRange(words, 1, words.length));
      finish(0);
    } catch (InvocationTargetException thrown) {
      thrown.getCause().printStackTrace();
      finish(1);
    }
  }
}
