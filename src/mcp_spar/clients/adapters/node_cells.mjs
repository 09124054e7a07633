// Speaks the line protocol of docs/reference/custom-clients.md for an adapter: node node_cells.mjs ADAPTER ...
//
// Loading an SDK is most of a cell's cost, and Node cannot fork. So one process takes cell after
// cell, each with a fresh copy of the adapter. It is offered the next only if its event loop has
// emptied, which shows that the last client left nothing running.
import { pathToFileURL } from "node:url";

const MS_TO_EMPTY = 100;

const [file] = process.argv.splice(2, 1);
let cells = 0;
const freshAdapter = () => import(`${pathToFileURL(file)}?${(cells += 1)}`);
let adapter = await freshAdapter();
let deadline;

const say = (answer, then) => process.stdout.write(JSON.stringify(answer) + "\n", then);
const exit = () => process.stdout.write("", () => process.exit(0));

// A plain JSON.parse would round a large integer in the arguments before the SDK had seen it.
function parseOp(line) {
  const op = JSON.parse(line);
  if (!/\d{16}/.test(line) || !(op.arguments || op.each)) return op;
  if (!JSON.rawJSON) return /[:,[] ?-?\d{16}/.test(line) ? { op: "needs-node-21", id: op.id } : op;
  const isRounded = (value, text) => /^-?\d+$/.test(text) && !Number.isSafeInteger(value);
  const exact = JSON.parse(line, (key, value, { source }) => (isRounded(value, source) ? JSON.rawJSON(source) : value));
  return { ...op, arguments: exact.arguments, each: exact.each };
}

async function take(op) {
  if (op.op === "begin-cell") {
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, op.env);
    process.chdir(op.cwd);
  } else if (op.op === "end-cell") {
    await adapter.close();
    deadline = setTimeout(exit, MS_TO_EMPTY).unref();
    process.stdin.unref();
  } else {
    say({ ...(await adapter.perform(op)), id: op.id });
  }
}

process.on("beforeExit", async () => {
  if (!deadline) return;
  deadline = clearTimeout(deadline);
  process.stdin.ref();
  adapter = await freshAdapter();
  say({ outcome: "reusable" });
});

// What reaches here would have ended an application that catches errors around its calls.
process.on("uncaughtException", (error) => {
  const crash = { ended: "raised", traceback: error?.stack };
  say({ outcome: "crash", seen: adapter.describe(error), ...crash }, () => process.exit(1));
});

// Not readline: it also ends a line at U+2028, which JSON strings may hold.
let pending = "";
process.stdin.setEncoding("utf8");
process.stdin.on("data", (text) => {
  const lines = (pending + text).split("\n");
  pending = lines.pop();
  for (const line of lines) take(parseOp(line));
});
process.stdin.on("end", () => adapter.close().then(exit));
