// An echo server built with the official TypeScript SDK: ts_sdk.cjs [http]
// On HTTP it prints its URL as the first line of stdout.
const { createServer } = require("node:http");
const { createRequire } = require("node:module");
const { join } = require("node:path");
const { Readable } = require("node:stream");

const installed = createRequire(join(__dirname, "../../../.tools/npm/package.json"));
const { McpServer, createMcpHandler } = installed("@modelcontextprotocol/server");
const { serveStdio } = installed("@modelcontextprotocol/server/stdio");
const { z } = installed("zod");

function build() {
  const server = new McpServer({ name: "ts-echo", version: "1.0.0" });
  // On modern HTTP the SDK refuses a call whose header does not mirror this argument.
  const message = z.string().meta({ "x-mcp-header": "Message" });
  server.registerTool(
    "echo",
    { description: "Says the message back.", inputSchema: z.object({ message }) },
    ({ message }) => ({ content: [{ type: "text", text: `Echo: ${message}` }] }),
  );
  return server;
}

if (process.argv[2] === "http") {
  const handler = createMcpHandler(build);
  const listener = createServer(async (request, response) => {
    const { method, headers } = request;
    const body = method === "POST" ? Readable.toWeb(request) : undefined;
    const url = `http://${headers.host}${request.url}`;
    const reply = await handler.fetch(new Request(url, { method, headers, body, duplex: "half" }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    for await (const chunk of reply.body ?? []) response.write(chunk);
    response.end();
  });
  listener.listen(0, "127.0.0.1", () => {
    console.log(`http://127.0.0.1:${listener.address().port}/mcp`);
  });
} else {
  serveStdio(build);
}
