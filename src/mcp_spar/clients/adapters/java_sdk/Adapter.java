import static java.nio.charset.StandardCharsets.UTF_8;

import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.TypeRef;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/**
 * Drives the Java SDK as its quick start does, adding no retry, timeout or recovery. It speaks the
 * line protocol of docs/reference/custom-clients.md.
 */
public final class Adapter {
  static final McpJsonMapper JSON = McpJsonDefaults.getMapper();
  private static final TypeRef<Map<String, Object>> OBJECT = new TypeRef<>() {};
  // The SDK's exceptions share no interface, and each release has its own set of them.
  private static final List<String> ERROR_FIELDS =
      List.of("getJsonRpcError", "error", "getResponseInfo", "statusCode", "body");

  private volatile SdkClient client;
  private volatile Object formAnswer = Map.of("action", "decline");

  public static void main(String[] arguments) throws IOException {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> crash(error));
    var adapter = new Adapter();
    var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      var op = JSON.readValue(line, OBJECT);
      start(() -> say(attempt(() -> adapter.perform(op)), op.get("id")));
    }
    try {
      if (adapter.client != null) {
        adapter.client.close();
      }
    } catch (RuntimeException error) {
      System.err.println("While closing: " + describe(error));
    }
    System.exit(0);
  }

  private Map<String, Object> perform(Map<String, Object> op) throws Exception {
    return switch ((String) op.get("op")) {
      case "connect" -> connect(op);
      case "list" -> list((String) op.getOrDefault("kind", "tools"));
      case "call" -> call(op, op.get("arguments"));
      case "read" -> given(client.read((String) op.get("uri")));
      case "prompt" -> given(client.prompt((String) op.get("name"), object(op.get("arguments"))));
      case "elicit" -> {
        formAnswer = op.get("answer");
        yield call(op, op.get("arguments"));
      }
      case "cancel" -> cancel(op);
      case "parallel" -> callAtOnce(op);
      default -> Map.of("outcome", "unsupported");
    };
  }

  private Map<String, Object> connect(Map<String, Object> op) throws Exception {
    if (op.containsKey("oauth")) {
      return Map.of("outcome", "unsupported", "seen", "the SDK has no OAuth client");
    }
    if (op.get("ca_file") instanceof String file) {
      trust(Path.of(file));
    }
    client = has(op, "features", "modern") ? newestClient() : new ClassicClient();
    var instructions = client.connect(op, has(op, "ops", "elicit") ? () -> formAnswer : null);
    return Map.of(
        "outcome", "result", "seen", Objects.toString(instructions, ""), "concurrent", true);
  }

  private static SdkClient newestClient() throws ReflectiveOperationException {
    try {
      return (SdkClient) Class.forName("ModernClient").getDeclaredConstructor().newInstance();
    } catch (ClassNotFoundException olderRelease) {
      return new ClassicClient();
    }
  }

  static boolean has(Map<String, Object> op, String field, String item) {
    return op.get(field) instanceof List<?> items && items.contains(item);
  }

  private static void trust(Path file) throws GeneralSecurityException, IOException {
    var store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null, null);
    try (var pem = Files.newInputStream(file)) {
      var authority = CertificateFactory.getInstance("X.509").generateCertificate(pem);
      store.setCertificateEntry("authority", authority);
    }
    var trusted = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trusted.init(store);
    var context = SSLContext.getInstance("TLS");
    context.init(null, trusted.getTrustManagers(), null);
    SSLContext.setDefault(context);
  }

  static ServerParameters serverIn(Map<String, Object> op) {
    var words = JSON.convertValue(op.get("command"), new TypeRef<List<String>>() {});
    var env = JSON.convertValue(op.get("env"), new TypeRef<Map<String, String>>() {});
    var server = ServerParameters.builder(words.get(0)).args(words.subList(1, words.size()));
    return server.env(env).build();
  }

  private Map<String, Object> list(String kind) {
    if (!kind.equals("tools")) {
      return given(kind.equals("prompts") ? client.listPrompts() : client.listResources());
    }
    var listed = client.listTools();
    return Map.of("outcome", "result", "seen", text(listed.result()), "tools", listed.names());
  }

  private Map<String, Object> call(Map<String, Object> op, Object arguments) {
    var called = client.call((String) op.get("tool"), object(arguments));
    var outcome = Boolean.TRUE.equals(called.isError()) ? "tool-error" : "result";
    return Map.of("outcome", outcome, "seen", text(called.result()));
  }

  /** The blocking client is cancelled as any blocking call is, by interrupting its thread. */
  private Map<String, Object> cancel(Map<String, Object> op) throws Exception {
    var running = startCall(op, op.get("arguments"));
    try {
      var milliseconds = (long) (1000 * ((Number) op.get("after")).doubleValue());
      return running.get(milliseconds, TimeUnit.MILLISECONDS);
    } catch (TimeoutException stillRunning) {
      running.cancel(true);
      return Map.of("outcome", "error", "seen", "The application cancelled the call.");
    }
  }

  private Map<String, Object> callAtOnce(Map<String, Object> op)
      throws ExecutionException, InterruptedException {
    var alike = Collections.nCopies((Integer) op.get("count"), op.get("arguments"));
    var each = (List<?>) op.getOrDefault("each", alike);
    var answers = new ArrayList<>();
    for (var running : each.stream().map(arguments -> startCall(op, arguments)).toList()) {
      answers.add(running.get());
    }
    return Map.of("outcome", "result", "answers", answers);
  }

  private FutureTask<Map<String, Object>> startCall(Map<String, Object> op, Object arguments) {
    var running = new FutureTask<>(() -> attempt(() -> call(op, arguments)));
    start(running);
    return running;
  }

  private static void start(Runnable work) {
    new Thread(work).start();
  }

  private static Map<String, Object> attempt(Callable<Map<String, Object>> work) {
    try {
      return work.call();
    } catch (Exception error) {
      return Map.of("outcome", "error", "seen", describe(error));
    } catch (Error error) {
      crash(error);
      throw error;
    }
  }

  /** The exception's text with its causes and public fields: all that an application could show. */
  private static String describe(Throwable error) {
    var cause = error.getCause() == null ? "" : " (caused by " + describe(error.getCause()) + ")";
    return error + fieldsOf(error) + cause;
  }

  private static String fieldsOf(Throwable error) {
    var fields = new HashMap<String, Object>();
    for (var name : ERROR_FIELDS) {
      try {
        var value = error.getClass().getMethod(name).invoke(error);
        fields.put(
            name, value instanceof HttpResponse.ResponseInfo http ? http.statusCode() : value);
      } catch (ReflectiveOperationException absent) {
        continue;
      }
    }
    return fields.isEmpty() ? "" : " " + text(fields);
  }

  private static void crash(Throwable error) {
    var trace = new StringWriter();
    error.printStackTrace(new PrintWriter(trace));
    say(
        Map.of(
            "outcome",
            "crash",
            "seen",
            describe(error),
            "ended",
            "raised",
            "traceback",
            trace.toString()),
        null);
    Runtime.getRuntime().halt(1);
  }

  private static Map<String, Object> given(Object result) {
    return Map.of("outcome", "result", "seen", text(result));
  }

  private static Map<String, Object> object(Object fields) {
    return JSON.convertValue(fields, OBJECT);
  }

  static <T> T as(Class<T> type, Object fields) {
    return JSON.convertValue(fields, type);
  }

  private static String text(Object value) {
    try {
      return JSON.writeValueAsString(value);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  /** Surrogates are escaped, since a lone one has no form in UTF-8. */
  private static synchronized void say(Map<String, Object> answer, Object id) {
    var numbered = new HashMap<>(answer);
    if (id != null) {
      numbered.put("id", id);
    }
    var line = new StringBuilder();
    for (char unit : text(numbered).toCharArray()) {
      line.append(Character.isSurrogate(unit) ? "\\u" + Integer.toHexString(unit) : unit);
    }
    System.out.writeBytes((line + "\n").getBytes(UTF_8));
    System.out.flush();
  }
}
