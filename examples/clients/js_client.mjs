// A client for `mcp-spar run --client-command`, for Node 18 or newer with no packages.
//
//     mcp-spar run --client-command "node examples/clients/js_client.mjs"
//
// To test your own code, keep the loop at the end and call it from `perform`. The rest is a small
// MCP client (revision 2025-11-25) that stands in for yours. See docs/reference/custom-clients.md.
import { spawn } from "node:child_process";

// Not readline: it also ends a line at U+2028, which JSON strings may hold.
async function* lines(stream) {
  const decoder = new TextDecoder();
  let pending = "";
  for await (const chunk of stream) {
    const [first, ...rest] = decoder.decode(chunk, { stream: true }).split("\n");
    pending += first;
    for (const next of rest) {
      yield pending;
      pending = next;
    }
  }
}

function http(url) {
  const headers = { "Content-Type": "application/json", Accept: "application/json, text/event-stream" };
  return {
    async *send(message) {
      const reply = await fetch(url, { method: "POST", headers, body: JSON.stringify(message) });
      if (!reply.ok) throw new Error(`HTTP ${reply.status}: ${await reply.text()}`);
      if (reply.headers.has("Mcp-Session-Id")) headers["Mcp-Session-Id"] = reply.headers.get("Mcp-Session-Id");
      if (!("id" in message)) return await reply.body?.cancel();
      if (!reply.headers.get("Content-Type")?.startsWith("text/event-stream")) return yield await reply.json();
      let data = "";
      for await (const line of lines(reply.body)) {
        if (line.startsWith("data:")) data += line.slice(5);
        else if (!line.trim() && data.trim()) {
          yield JSON.parse(data);
          data = "";
        }
      }
    },
    agree: (revision) => (headers["MCP-Protocol-Version"] = revision),
    close() {},
  };
}

function stdio([command, ...args], env) {
  const server = spawn(command, args, { env: { ...process.env, ...env }, stdio: ["pipe", "pipe", "inherit"] });
  const output = lines(server.stdout);
  server.on("error", console.error);
  server.stdin.on("error", () => {}); // A dead server shows as the end of its output.
  return {
    async *send(message) {
      server.stdin.write(JSON.stringify(message) + "\n");
      while ("id" in message) {
        const { done, value } = await output.next();
        if (done) return;
        try {
          yield JSON.parse(value);
        } catch {
          console.error("Not JSON:", value.slice(0, 200));
        }
      }
    },
    agree() {},
    close() {
      server.stdin.end();
      setTimeout(() => server.kill("SIGKILL"), 3000).unref();
    },
  };
}

let transport;
let lastId = 0;

async function request(method, params) {
  const id = ++lastId;
  for await (const reply of transport.send({ jsonrpc: "2.0", id, method, params })) {
    if (reply?.error && (reply.id ?? id) === id) throw new Error(JSON.stringify(reply.error));
    if (reply?.id === id && !reply.method) return reply.result;
  }
  throw new Error("The connection ended before the reply.");
}

async function listTools() {
  const tools = [];
  for (let pages = 0, cursor; pages < 100; pages++) {
    const page = await request("tools/list", { cursor });
    tools.push(...page.tools);
    if ((cursor = page.nextCursor) == null) return tools;
  }
  throw new Error("The list of tools did not end after 100 pages.");
}

// Does one operation. `seen` is all that your application would be given.
async function perform(op) {
  if (op.op === "connect") {
    transport = op.url ? http(op.url) : stdio(op.command, op.env);
    const clientInfo = { name: "js-example", version: "1.0.0" };
    const hello = await request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
    transport.agree(hello.protocolVersion);
    await transport.send({ jsonrpc: "2.0", method: "notifications/initialized" }).next();
    return { outcome: "result", seen: hello.instructions };
  }
  if (op.op === "list" && !op.kind) {
    const tools = await listTools();
    return { outcome: "result", tools: tools.map((tool) => tool.name), seen: tools };
  }
  if (op.op === "call") {
    const result = await request("tools/call", { name: op.tool, arguments: op.arguments });
    return { outcome: result.isError ? "tool-error" : "result", seen: result };
  }
  return { outcome: "unsupported" };
}

for await (const line of lines(process.stdin)) {
  const answer = await perform(JSON.parse(line)).catch((error) => ({ outcome: "error", seen: String(error) }));
  console.log(JSON.stringify(answer));
}
transport?.close();
