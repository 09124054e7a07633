import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** One of the SDK's two clients. Each has its own types, so results are plain objects. */
interface SdkClient {
  /** Returns the server's instructions. `formAnswer` is null if the application takes no forms. */
  String connect(Map<String, Object> op, Supplier<Object> formAnswer) throws Exception;

  ToolList listTools();

  Object listResources();

  Object listPrompts();

  ToolResult call(String tool, Map<String, Object> arguments);

  Object read(String uri);

  Object prompt(String name, Map<String, Object> arguments);

  void close();

  record ToolList(Object result, List<String> names) {}

  record ToolResult(Object result, Boolean isError) {}
}
