// A vitest fixture: one mcp-spar server for each test file, reset before and verified after each test.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test as base } from "vitest";

async function startServer({}, use) {
  const child = spawn("mcp-spar", ["serve", "--http", "0", "--json", "--until-stdin-closes"]);
  let stderr = "";
  child.stderr.on("data", (data) => (stderr = (stderr + data).slice(-2000)));
  const closed = once(child, "close");
  const failed = closed.then(() => Promise.reject(new Error(`mcp-spar ended: ${stderr}`)));
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), failed]);
  await use(JSON.parse(line));
  child.stdin.end();
  await closed;
}

async function steer({ server, onTestFailed }, use) {
  async function api(method, path, body) {
    const headers = { "Content-Type": "application/json" };
    const reply = await fetch(`${server.api}/${path}`, { method, headers, body: JSON.stringify(body) });
    const value = await reply.json();
    if (!reply.ok || value.warning) throw new Error(value.error ?? value.warning);
    return value;
  }

  await api("POST", "reset", { scenario: null });
  onTestFailed(async () => console.error((await api("GET", "transcript")).transcript));
  await use({
    url: server.url,
    // A built-in name, or a whole scenario such as { rules: [...] }.
    serve: (scenario) => api("POST", "reset", { scenario }),
    act: (action, settings = {}) => api("POST", `actions/${action}`, settings),
    calls: async (tool) => (await api("GET", `calls?${new URLSearchParams({ tool })}`)).calls,
  });
  const { ok, problems } = await api("GET", "verify");
  if (!ok) throw new Error(problems.join("\n"));
}

export const test = base.extend({ server: [startServer, { scope: "file" }], spar: steer });
