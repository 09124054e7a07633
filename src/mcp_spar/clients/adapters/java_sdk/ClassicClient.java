import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.spec.McpClientTransport;
import io.modelcontextprotocol.spec.McpSchema;
import java.net.URI;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;

/** The client of the quick start, which has the initialize handshake. */
final class ClassicClient implements SdkClient {
  private McpSyncClient client;

  @Override
  public String connect(Map<String, Object> op, Supplier<Object> formAnswer) throws Exception {
    var builder = McpClient.sync(transport(op));
    if (formAnswer != null) {
      takeQuestions(builder, formAnswer);
    }
    client = builder.build();
    return client.initialize().instructions();
  }

  private static McpClientTransport transport(Map<String, Object> op) {
    if (op.get("url") instanceof String text) {
      var url = URI.create(text);
      var origin = url.getScheme() + "://" + url.getRawAuthority();
      return HttpClientStreamableHttpTransport.builder(origin).endpoint(url.getRawPath()).build();
    }
    return new StdioClientTransport(Adapter.serverIn(op), Adapter.JSON);
  }

  /** An application that is ready for a form is ready for the server's other questions too. */
  @SuppressWarnings("deprecation") // Servers still ask for sampling and roots.
  private static void takeQuestions(McpClient.SyncSpec builder, Supplier<Object> formAnswer)
      throws ReflectiveOperationException {
    var content = Map.of("type", "text", "text", "Yes.");
    var sample = Map.of("role", "assistant", "content", content, "model", "scripted");
    Function<Object, McpSchema.ElicitResult> answer =
        form -> Adapter.as(McpSchema.ElicitResult.class, formAnswer.get());
    builder.sampling(request -> Adapter.as(McpSchema.CreateMessageResult.class, sample));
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

  @Override
  public ToolList listTools() {
    var listed = client.listTools();
    return new ToolList(listed, listed.tools().stream().map(McpSchema.Tool::name).toList());
  }

  @Override
  public Object listResources() {
    return client.listResources();
  }

  @Override
  public Object listPrompts() {
    return client.listPrompts();
  }

  @Override
  public ToolResult call(String tool, Map<String, Object> arguments) {
    var request = Map.of("name", tool, "arguments", arguments);
    var result = client.callTool(Adapter.as(McpSchema.CallToolRequest.class, request));
    return new ToolResult(result, result.isError());
  }

  @Override
  public Object read(String uri) {
    return client.readResource(Adapter.as(McpSchema.ReadResourceRequest.class, Map.of("uri", uri)));
  }

  @Override
  public Object prompt(String name, Map<String, Object> arguments) {
    var request = Map.of("name", name, "arguments", arguments);
    return client.getPrompt(Adapter.as(McpSchema.GetPromptRequest.class, request));
  }

  @Override
  public void close() {
    if (client != null) {
      client.closeGracefully();
    }
  }
}
