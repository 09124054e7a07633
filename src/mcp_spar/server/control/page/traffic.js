// Turns trace entries into one row for each exchange. Traffic is only ever set as text.

const MOST_ROWS = 500;
const MOST_ENTRIES_A_ROW = 200;
const ENDINGS = {
  reset: "connection reset",
  close: "connection closed",
  cancelled: "cancelled",
  disconnect: "the client left",
};

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const span = (className, textContent) => element("span", { className, textContent });
const clock = (entry) => span("time", new Date(entry.ts * 1000).toLocaleTimeString("en-GB"));

export class Traffic {
  constructor(list) {
    this.list = list;
    this.rows = new Map();
  }

  clear() {
    this.rows.clear();
    this.list.replaceChildren();
  }

  add(entries) {
    const changed = new Set();
    for (const entry of entries) {
      const opens = entry.direction === "in" || entry.event === "http";
      if (opens || (entry.direction === "out" && entry.exchange == null)) {
        changed.add(this.#newRow(entry));
      } else if (this.rows.has(entry.exchange)) {
        const row = this.rows.get(entry.exchange);
        if (row.entries.push(entry) > MOST_ENTRIES_A_ROW) row.entries.splice(MOST_ENTRIES_A_ROW / 2, 1);
        changed.add(row);
      } else if (entry.event === "switch" || entry.event === "action") {
        const words = span("", entry.action ? actionWords(entry) : switchWords(entry));
        this.list.prepend(element("div", { className: "marker" }, clock(entry), words));
      }
    }
    while (this.list.childElementCount > MOST_ROWS) {
      this.rows.delete(Number(this.list.lastChild.dataset.exchange));
      this.list.lastChild.remove();
    }
    changed.forEach((row) => row.node.isConnected && draw(row));
  }

  #newRow(entry) {
    const node = element("details", { className: "row" }, element("summary"), element("pre"));
    const row = { node, entries: [entry] };
    node.addEventListener("toggle", () => draw(row));
    if (entry.exchange != null) this.rows.set((node.dataset.exchange = entry.exchange), row);
    this.list.prepend(node);
    return row;
  }
}

function switchWords({ scenario, rules }) {
  if (scenario) return `Switched to ${scenario}`;
  return rules.length ? "Switched to your own rules" : "Switched to no faults";
}

function draw({ node, entries }) {
  const first = entries[0];
  const fault = entries.find((entry) => entry.event === "fault");
  const [tone, words] = outcome(entries);
  const told = element("span", { className: tone, title: words }, words);
  if (fault) told.prepend(span("pill fault", fault.faults.join(" + ")));
  const took = entries.length > 1 ? duration(entries.at(-1).ts - first.ts) : "";
  const name = element("code", { textContent: label(first) });
  node.firstChild.replaceChildren(clock(first), name, told, span("took", took));
  node.classList.toggle("routine", !fault && first.payload?.method !== "tools/call");
  if (node.open) node.lastChild.textContent = entries.map(describe).join("\n\n");
}

function duration(seconds) {
  return seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
}

function label({ payload, http, direction }) {
  if (Array.isArray(payload)) return `batch of ${payload.length}`;
  if (typeof payload?.method === "string") {
    const subject = payload.params?.name ?? payload.params?.uri ?? payload.params?.clientInfo?.name;
    return `${direction === "out" ? "← " : ""}${payload.method} ${text(subject)}`;
  }
  if (payload?.id !== undefined) return `response to ${text(payload.id)}`;
  return http ? `${http.method} ${http.path}` : "message";
}

const text = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

function outcome(entries) {
  if (entries[0].direction === "out") return ["quiet", "sent by the server"];
  const status = entries.find((entry) => entry.event === "head")?.status;
  const sent = entries.filter((entry) => entry.direction === "out").map((entry) => entry.payload);
  const reply = sent.findLast((payload) => payload && !payload.method);
  const ending = entries.find((entry) => entry.event in ENDINGS);
  const said = text(reply?.error?.message ?? reply?.message ?? reply?.result?.content?.[0]?.text);
  if (status >= 300) return [status >= 400 ? "bad" : "quiet", `HTTP ${status} ${said}`];
  if (reply?.error) return ["bad", `error ${text(reply.error.code)} ${said}`];
  if (reply?.result?.isError) return ["bad", `tool error: ${said}`];
  if (reply?.result !== undefined) return ["good", said ? `result: ${said}` : "result"];
  if (ending) return [ending.event === "disconnect" ? "quiet" : "bad", ENDINGS[ending.event]];
  if (status) return ["quiet", `HTTP ${status}`];
  return ["quiet", "waiting"];
}

function describe({ ts, pid, exchange, event, direction, payload, http, ...rest }) {
  const lines = (headers) => Object.entries(headers).map(([name, value]) => `  ${name}: ${value}`);
  const body = typeof payload === "string" ? payload : JSON.stringify(payload, null, 2);
  if (http) return [`→ ${http.method} ${http.path}`, ...lines(http.headers), body ?? ""].join("\n").trim();
  if (event === "head") return [`← HTTP ${rest.status}`, ...lines(rest.headers)].join("\n");
  if (event === "fault") return `Rule ${rest.rule} fired: ${rest.faults.join(" + ")}`;
  if (event) return `${ENDINGS[event] ?? event} ${Object.keys(rest).length ? text(rest) : ""}`;
  return `${direction === "in" ? "→" : "←"} ${body}`;
}

function actionWords({ action, settings }) {
  const given = Object.entries(settings ?? {}).map(([key, value]) => `, ${key} ${value}`);
  return `Action: ${action}${given.join("")}`;
}
