// Runs one file of frameworks/ as an application would: node node_agent.mjs FILE PROJECT_FOLDER
// It reads and prints the same lines as python_agent.py.
//
// Node cannot fork, so one process takes cell after cell. It is offered the next only when its event
// loop has emptied, which is when an application would have exited with nothing left running.
import { registerHooks } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";

import { SignIn } from "./ts_sign_in.mjs";

const file = pathToFileURL(process.argv[2]).href;
const project = pathToFileURL(join(process.argv[3], "package.json")).href;
const hooks = registerHooks({
  resolve: (specifier, context, next) =>
    next(specifier, context.parentURL === file ? { ...context, parentURL: project } : context),
});
const { main } = await import(file);
hooks.deregister();

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const tell = (fields, then) => process.stdout.write(`\n${JSON.stringify({ "mcp-spar": fields })}\n`, then);
let closing;
let finished;

// An open stdin keeps the event loop alive only while a line is awaited.
async function nextLine() {
  process.stdin.ref();
  const { value } = await lines.next();
  process.stdin.unref?.();
  return value && JSON.parse(value);
}

async function* messages() {
  for (let message; (message = await nextLine())?.text !== undefined; tell({ event: "turn-ended" })) {
    yield message.text;
  }
  closing = true;
}

function summary(error) {
  if (!(error instanceof Error)) return inspect(error, { breakLength: Infinity });
  return error.cause ? `${error} (caused by ${summary(error.cause)})` : `${error}`;
}

function crash(error) {
  console.error(error);
  tell({ event: "ended", error: summary(error), closing }, () => process.exit(1));
}

async function takeCell() {
  const { connect, env, cwd } = (await nextLine()) ?? process.exit(0);
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  if (connect.ca_file) {
    // Node reads NODE_EXTRA_CA_CERTS only as it starts, which was before this cell.
    const [tls, fs] = await Promise.all([import("node:tls"), import("node:fs")]);
    tls.setDefaultCACertificates?.([fs.readFileSync(connect.ca_file, "utf8")]);
  }
  process.chdir(cwd);
  closing = finished = false;
  const [command, ...args] = connect.command ?? [];
  await main({
    url: connect.url,
    neighbour: connect.neighbour,
    command,
    args,
    signIn: connect.oauth && new SignIn(connect.url, connect.oauth),
    instructions: "Do as you are asked.",
    mostSteps: 200,
    idle: { description: "Does nothing.", execute: async () => "Nothing was done." },
    messages,
  });
  finished = true;
}

function cellEnded() {
  if (!finished) return crash(new Error("A promise that the agent awaited never settled, so Node exited."));
  tell({ event: "ended", error: null, closing, reusable: true });
  takeCell().catch(crash);
}

process.on("uncaughtException", crash);
// No listener hears of the empty loop, since some libraries end the process when they do.
const emit = process.emit.bind(process);
process.emit = (event, ...rest) => (event === "beforeExit" ? cellEnded() : emit(event, ...rest));
tell({ event: "ready" });
takeCell().catch(crash);
