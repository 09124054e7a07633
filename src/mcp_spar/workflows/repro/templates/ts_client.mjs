// Takes the TypeScript SDK through the steps: node client.mjs [URL]. With no URL it starts server.py.
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const PACKAGE = "";
const OPTIONS = {};
// Each is the name of a method of the client and its argument, or "wait" and a number of seconds.
const STEPS = [];

const require = createRequire(import.meta.url);
const load = (first, current = "") => require(PACKAGE + (PACKAGE.endsWith("/sdk") ? first : current));
const server = fileURLToPath(new URL("server.py", import.meta.url));
const url = process.argv[2];
const transport = url
  ? new (load("/client/streamableHttp.js").StreamableHTTPClientTransport)(new URL(url))
  : new (load("/client/stdio.js", "/stdio").StdioClientTransport)({ command: "python3", args: [server] });
const client = new (load("/client/index.js").Client)({ name: "repro", version: "1.0.0" }, OPTIONS);

await client.connect(transport);
for (const [name, argument] of STEPS) {
  if (name === "wait") {
    await new Promise((done) => setTimeout(done, argument * 1000));
    continue;
  }
  try {
    console.log(name, "->", JSON.stringify(await client[name](argument)));
  } catch (error) {
    console.log(name, "raised", String(error));
  }
}
await client.close();
