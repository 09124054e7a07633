// The echo tool on the TypeScript SDK: ts_echo.cjs PROJECT_FOLDER [http]
// Over HTTP a legacy client gets a session with JSON replies, which is this SDK's cheapest path.
const { randomUUID } = require("node:crypto");
const installed = require("node:module").createRequire(`${process.argv[2]}/package.json`);
const { McpServer, createMcpHandler } = installed("@modelcontextprotocol/server");
const { z } = installed("zod");

const inputSchema = z.object({ message: z.string() });

function build() {
  const server = new McpServer({ name: "echo", version: "1.0.0" });
  server.registerTool("echo", { description: "Says the message back.", inputSchema }, (given) => ({
    content: [{ type: "text", text: given.message }],
  }));
  return server;
}

if (process.argv[3] === "http") {
  const { NodeStreamableHTTPServerTransport, toNodeHandler } = installed("@modelcontextprotocol/node");
  const modern = toNodeHandler(createMcpHandler(build));
  const sessions = new Map();
  const listener = require("node:http").createServer(async (request, response) => {
    if (request.headers["mcp-method"]) return modern(request, response);
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport) {
      transport = new NodeStreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        enableJsonResponse: true,
        onsessioninitialized: (id) => sessions.set(id, transport),
      });
      await build().connect(transport);
    }
    await transport.handleRequest(request, response);
  });
  listener.listen(0, "127.0.0.1", () => {
    console.log(`http://127.0.0.1:${listener.address().port}/mcp`);
  });
} else {
  installed("@modelcontextprotocol/server/stdio").serveStdio(build);
}
