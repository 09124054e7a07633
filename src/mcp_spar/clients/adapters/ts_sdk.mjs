// Drives the TypeScript SDK as its quick start does, adding no retry, timeout or recovery.
// Usage: node node_cells.mjs ts_sdk.mjs PROJECT_FOLDER PACKAGE CLIENT_OPTIONS_JSON
import { createRequire } from "node:module";
import { join } from "node:path";

import { SignIn } from "./ts_sign_in.mjs";

const [folder, packageName, clientOptions] = process.argv.slice(2);
const require = createRequire(join(folder, "package.json"));
const isFirstLine = packageName.endsWith("/sdk");
const load = (firstLine, current = "") => require(packageName + (isFirstLine ? firstLine : current));
const { Client } = load("/client/index.js");

let client;
// The SDK tells its application of a lost server by a callback, and not in the next error.
let closeNotice = "";
let transport;
let signIn;
let tasks;
let elicitationAnswer = { action: "decline" };
let forms = [];

// The error's text with its public fields: all that an application could show.
export function describe(error) {
  if (!(error instanceof Error)) return String(error);
  const { name, message, cause, stack, ...fields } = error;
  let shown = "";
  try {
    shown = JSON.stringify(fields);
  } catch {
    shown = JSON.stringify({ code: error.code });
  }
  const text = `${error.name}: ${error.message}${shown === "{}" ? "" : ` ${shown}`}`;
  return error.cause ? `${text} (caused by ${describe(error.cause)})` : text;
}

const given = (result) => ({
  outcome: result.isError ? "tool-error" : "result",
  seen: JSON.stringify(result),
});

function makeTransport(op) {
  if (op.url) {
    const { StreamableHTTPClientTransport } = load("/client/streamableHttp.js");
    return new StreamableHTTPClientTransport(new URL(op.url), { authProvider: signIn });
  }
  const { StdioClientTransport } = load("/client/stdio.js", "/stdio");
  const [command, ...args] = op.command;
  return new StdioClientTransport({ command, args, env: op.env });
}

async function call(op, options) {
  const params = { name: op.tool, arguments: op.arguments };
  if (tasks) return callAsTask(params, options);
  const rest = isFirstLine ? [undefined, options] : [options];
  return given(await client.callTool(params, ...rest));
}

// Releases before an extension have no such module.
function extension(name, className, ...args) {
  try {
    return new (load(`/ext/${name}`, `/ext/${name}`)[className])(...args);
  } catch (error) {
    if (["ERR_PACKAGE_PATH_NOT_EXPORTED", "MODULE_NOT_FOUND"].includes(error.code)) return undefined;
    throw error;
  }
}

// The SDK polls. It leaves the application to answer a task's forms, and to cancel it.
async function callAsTask(params, options) {
  const { task, result } = await tasks.callTool(params, options);
  if (!task) return given(result);
  const answered = new Set();
  async function onUpdate({ inputRequests = {} }) {
    const keys = Object.keys(inputRequests).filter((key) => !answered.has(key));
    if (keys.length === 0) return;
    keys.forEach((key) => answered.add(key));
    await tasks.update(task.taskId, Object.fromEntries(keys.map((key) => [key, elicitationAnswer])));
  }
  try {
    const ended = await tasks.waitFor(task.taskId, { ...options, onUpdate });
    return ended.status === "completed" ? given(ended.result) : { ...given(ended), outcome: "error" };
  } finally {
    if (options?.signal.aborted) await tasks.cancel(task.taskId);
  }
}

const operations = {
  async connect(op) {
    const elicits = op.ops?.includes("elicit");
    const capabilities = elicits ? { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} } : {};
    const info = { name: "mcp-spar-ts-sdk", version: "1.0.0" };
    const options = { capabilities, ...JSON.parse(clientOptions) };
    if (op.features?.includes("tasks") && (tasks = extension("tasks", "TasksClientExtension"))) {
      options.extensions = [tasks];
    }
    // With a handler for changes, the SDK subscribes as it connects.
    if (op.features?.includes("subscriptions")) options.listChanged = { tools: { onChanged() {} } };
    client = new Client(info, options);
    if (elicits) {
      // An application that is ready for a form is ready for the server's other questions too.
      const answer = (method, schema, result) =>
        client.setRequestHandler(isFirstLine ? load("/types.js")[schema] : method, result);
      const sample = { role: "assistant", content: { type: "text", text: "Yes." }, model: "scripted" };
      answer("elicitation/create", "ElicitRequestSchema", async ({ params }) => {
        forms.push(params);
        return elicitationAnswer;
      });
      answer("sampling/createMessage", "CreateMessageRequestSchema", async () => sample);
      answer("roots/list", "ListRootsRequestSchema", async () => ({ roots: [] }));
    }
    signIn ??= op.oauth && new SignIn(op.url, op.oauth);
    transport = makeTransport(op);
    await client.connect(transport);
    client.onclose = () => (closeNotice = ' {"callback":"onclose"}');
    return { outcome: "result", seen: client.getInstructions(), concurrent: true };
  },
  async list({ kind = "tools" }) {
    const method = { tools: "listTools", resources: "listResources", prompts: "listPrompts" }[kind];
    const listed = await client[method]();
    return { ...given(listed), tools: listed.tools?.map((tool) => tool.name) };
  },
  call: (op) => call(op),
  read: async (op) => given(await client.readResource({ uri: op.uri })),
  async skill(op) {
    const skills = extension("skills", "SkillsClient", client);
    if (!skills) return { outcome: "unsupported", seen: "it lacks the Skills extension" };
    const { skill } = await skills.get(op.uri);
    const { uri, mimeType, text } = await skills.read(skill, op.uri);
    return given({ contents: [{ uri, mimeType, text }] });
  },
  prompt: async (op) => given(await client.getPrompt({ name: op.name, arguments: op.arguments })),
  async elicit(op) {
    [elicitationAnswer, forms] = [op.answer, []];
    return { ...(await call(op)), forms };
  },
  async parallel(op) {
    const each = op.each ?? Array(op.count).fill(op.arguments);
    const calls = each.map((given) => perform({ ...op, op: "call", arguments: given }));
    return { outcome: "result", answers: await Promise.all(calls) };
  },
  cancel(op) {
    const controller = new AbortController();
    setTimeout(() => controller.abort("The application cancelled the call."), op.after * 1000);
    return call(op, { signal: controller.signal });
  },
};

// The SDK's documented flow: it sends the user to sign in and throws; the application then hands
// over the code, and repeats what it was doing.
async function afterSignIn(op, error) {
  const { UnauthorizedError } = load("/client/auth.js");
  if (!(error instanceof UnauthorizedError) || !signIn?.wasStarted) throw error;
  await signIn.finish((returned) => transport.finishAuth(isFirstLine ? returned.get("code") : returned));
  return operations[op.op](op);
}

export async function perform(op) {
  if (!Object.hasOwn(operations, op.op)) return { outcome: "unsupported" };
  try {
    return await operations[op.op](op).catch((error) => afterSignIn(op, error));
  } catch (error) {
    return { outcome: "error", seen: describe(error) + closeNotice };
  }
}

export async function close() {
  await client?.close().catch((error) => console.error(`While closing: ${describe(error)}`));
}
