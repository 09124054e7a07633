import io.modelcontextprotocol.json.TypeRef;
import io.modelcontextprotocol.modern.McpSchema;
import io.modelcontextprotocol.modern.client.McpClient;
import io.modelcontextprotocol.modern.client.McpSyncClient;
import io.modelcontextprotocol.modern.client.transport.HttpClientMcpTransport;
import io.modelcontextprotocol.modern.client.transport.McpClientTransport;
import io.modelcontextprotocol.modern.client.transport.StdioMcpClientTransport;
import java.util.Map;
import java.util.function.Supplier;

/** The client that speaks only 2026-07-28. It is compiled if the release has it. */
final class ModernClient implements SdkClient {
  private McpClientTransport transport;
  private McpSyncClient client;

  @Override
  public String connect(Map<String, Object> op, Supplier<Object> formAnswer) {
    transport =
        op.get("url") instanceof String url
            ? HttpClientMcpTransport.builder(url).build()
            : StdioMcpClientTransport.builder(Adapter.serverIn(op)).start();
    var builder = McpClient.sync(transport);
    builder.clientInfo(McpSchema.Implementation.builder("mcp-spar-java-sdk", "1.0.0").build());
    if (formAnswer != null) {
      builder.formElicitation(form -> Adapter.as(McpSchema.ElicitResult.class, formAnswer.get()));
      builder.urlElicitation(page -> Adapter.as(McpSchema.ElicitResult.class, formAnswer.get()));
    }
    client = builder.build();
    var instructions = client.discover().instructions();
    if (Adapter.has(op, "features", "subscriptions")) {
      client.listen().toolsChanged().open(event -> {});
    }
    return instructions;
  }

  @Override
  public ToolList listTools() {
    var listed = client.listTools().list();
    return new ToolList(listed, listed.tools().stream().map(McpSchema.Tool::name).toList());
  }

  @Override
  public Object listResources() {
    return client.resources().list();
  }

  @Override
  public Object listPrompts() {
    return client.prompts().list();
  }

  @Override
  public ToolResult call(String tool, Map<String, Object> arguments) {
    var result = client.tool(tool).arguments(arguments).call();
    return new ToolResult(result, result.isError());
  }

  @Override
  public Object read(String uri) {
    return client.resource(uri).read();
  }

  @Override
  public Object prompt(String name, Map<String, Object> arguments) {
    var texts = Adapter.JSON.convertValue(arguments, new TypeRef<Map<String, String>>() {});
    return client.prompt(name).arguments(texts).get();
  }

  @Override
  public void close() {
    if (transport instanceof StdioMcpClientTransport stdio) {
      stdio.close();
    }
  }
}
