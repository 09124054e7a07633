import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished } from "vitest";
import { test } from "./spar.mjs";

// Put your own client here.
async function connect(url) {
  const client = new Client({ name: "example", version: "1.0.0" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  onTestFinished(() => client.close());
  return (name) => client.callTool({ name, arguments: {} });
}

test("a denied write is reported, and not retried", async ({ spar }) => {
  await spar.serve("http403-write");
  const call = await connect(spar.url);
  await expect(call("hello_write")).rejects.toThrow(/write access/);
  expect(await spar.calls("hello_write")).toHaveLength(1);
});

test("the client works again after a reset connection", async ({ spar }) => {
  await spar.serve({ rules: [{ when: { tool: "hello_read", nth: 1 }, fault: { type: "reset" } }] });
  const call = await connect(spar.url);
  await expect(call("hello_read")).rejects.toThrow();
  expect((await call("hello_read")).content[0].text).toBe("Hello.");
});

test("a new connection gets past a lost session", async ({ spar }) => {
  await spar.serve("session-lost");
  const call = await connect(spar.url);
  await spar.act("forget-sessions");
  await expect(call("hello_read")).rejects.toThrow(/session/i);
  const again = await connect(spar.url);
  expect((await again("hello_read")).content[0].text).toBe("Hello.");
});
