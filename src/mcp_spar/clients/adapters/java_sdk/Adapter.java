import static java.nio.charset.StandardCharsets.UTF_8;

import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.TypeRef;
import io.modelcontextprotocol.spec.McpClientTransport;
import io.modelcontextprotocol.spec.McpError;
import io.modelcontextprotocol.spec.McpSchema;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.net.URI;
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
import java.util.function.Function;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/**
 * Drives the Java SDK as its quick start does, adding no retry, timeout or recovery. It speaks the
 * line protocol of docs/custom-clients.md.
 */
public final class Adapter {
  private static final McpJsonMapper JSON = McpJsonDefaults.getMapper();
  private static final TypeRef<Map<String, Object>> OBJECT = new TypeRef<>() {};

  private McpSyncClient client;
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
        adapter.client.closeGracefully();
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
      case "read" ->
          given(
              client.readResource(
                  as(McpSchema.ReadResourceRequest.class, Map.of("uri", op.get("uri")))));
      case "prompt" ->
          given(
              client.getPrompt(
                  as(
                      McpSchema.GetPromptRequest.class,
                      Map.of("name", op.get("name"), "arguments", op.get("arguments")))));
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
    var builder = McpClient.sync(transport(op));
    if (op.get("ops") instanceof List<?> ops && ops.contains("elicit")) {
      takeQuestions(builder);
    }
    client = builder.build();
    var instructions = Objects.toString(client.initialize().instructions(), "");
    return Map.of("outcome", "result", "seen", instructions, "concurrent", true);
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

  private static McpClientTransport transport(Map<String, Object> op) {
    if (op.get("url") instanceof String text) {
      var url = URI.create(text);
      var origin = url.getScheme() + "://" + url.getRawAuthority();
      return HttpClientStreamableHttpTransport.builder(origin).endpoint(url.getRawPath()).build();
    }
    var words = JSON.convertValue(op.get("command"), new TypeRef<List<String>>() {});
    var env = JSON.convertValue(op.get("env"), new TypeRef<Map<String, String>>() {});
    var server = ServerParameters.builder(words.get(0)).args(words.subList(1, words.size()));
    return new StdioClientTransport(server.env(env).build(), JSON);
  }

  /** An application that is ready for a form is ready for the server's other questions too. */
  @SuppressWarnings("deprecation") // Servers still ask for sampling and roots.
  private void takeQuestions(McpClient.SyncSpec builder) throws ReflectiveOperationException {
    var content = Map.of("type", "text", "text", "Yes.");
    var sample = Map.of("role", "assistant", "content", content, "model", "scripted");
    Function<Object, McpSchema.ElicitResult> answer =
        form -> as(McpSchema.ElicitResult.class, formAnswer);
    builder.sampling(request -> as(McpSchema.CreateMessageResult.class, sample));
    builder.elicitation(answer::apply);
    var takesUrls = true;
    try {
      builder.getClass().getMethod("urlElicitation", Function.class).invoke(builder, answer);
    } catch (NoSuchMethodException beforeVersion2) {
      takesUrls = false;
    }
    var capabilities = McpSchema.ClientCapabilities.builder().roots(false).sampling();
    builder.capabilities(capabilities.elicitation(true, takesUrls).build());
  }

  private Map<String, Object> list(String kind) {
    if (!kind.equals("tools")) {
      return given(kind.equals("prompts") ? client.listPrompts() : client.listResources());
    }
    var listed = client.listTools();
    var names = listed.tools().stream().map(McpSchema.Tool::name).toList();
    return Map.of("outcome", "result", "seen", text(listed), "tools", names);
  }

  private Map<String, Object> call(Map<String, Object> op, Object arguments) {
    var request = Map.of("name", op.get("tool"), "arguments", arguments);
    var result = client.callTool(as(McpSchema.CallToolRequest.class, request));
    var outcome = Boolean.TRUE.equals(result.isError()) ? "tool-error" : "result";
    return Map.of("outcome", outcome, "seen", text(result));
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
    var fields = error instanceof McpError refusal ? " " + text(refusal.getJsonRpcError()) : "";
    var cause = error.getCause() == null ? "" : " (caused by " + describe(error.getCause()) + ")";
    return error + fields + cause;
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

  private static <T> T as(Class<T> type, Object fields) {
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
