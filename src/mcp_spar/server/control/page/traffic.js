// The traffic, newest first. The server words each row and does the searching, since the page
// holds only a part of the journal. An open row is never moved on the screen, nor removed.

import { $, api, element, span } from "./common.js";

const MOST_ROWS = 500;
const SHORT_TEXT = 2000;
const SIGNS = { in: "→", out: "←", fault: "!", event: "·" };

export class Traffic {
  #list = $("rows");
  #rows = new Map();
  #older = element("button", { id: "older", textContent: "Show older requests" });
  #queue = Promise.resolve();
  #since = 0; // The number of the first journal entry that is not yet shown.
  #cleared = 0; // Rows before this entry were cleared. A search still finds them.
  #floor = 0; // Matching rows with an id below this one may be missing.
  #room = MOST_ROWS;
  #paused = false;

  constructor(report) {
    const queued = (work) => () => this.#inTurn(work).catch(report);
    let typing;
    $("search").oninput = () => {
      clearTimeout(typing);
      typing = setTimeout(queued(() => this.#reload()), 200);
    };
    $("calls-only").onchange = queued(() => this.#reload());
    $("clear").onclick = queued(async () => {
      this.#cleared = (await api("GET", "trace?last=0")).next;
      $("search").value = "";
      await this.#reload();
    });
    $("pause").onclick = () => {
      this.#paused = !this.#paused;
      $("pause").setAttribute("aria-pressed", this.#paused);
      this.#explain();
      this.update().catch(report);
    };
    this.#older.onclick = queued(() => this.#loadOlder());
    $("newest").onclick = () => this.#list.scrollTo(0, 0);
    this.#list.onscroll = () => ($("newest").hidden = this.#list.scrollTop < 10);
  }

  // Whether a request is still being served. Its end leaves no entry to wait for.
  get isWaiting() {
    return [...this.#rows.values()].some((row) => row.open);
  }

  restart() {
    this.#cleared = 0;
    return this.#inTurn(() => this.#reload());
  }

  update() {
    return this.#inTurn(async () => {
      if (this.#paused) return;
      const also = [...this.#rows.values()].filter((row) => row.open).map((row) => row.id);
      const page = await this.#fetch({ since: this.#since, also: also.slice(-100).join() });
      if (this.#paused) return;
      this.#since = page.next;
      if (page.more) this.#floor = Math.max(this.#floor, page.rows.at(-1).id);
      this.#add(page.rows.filter((row) => row.id >= this.#floor || this.#rows.has(row.id)));
    });
  }

  #inTurn(work) {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  async #fetch(range) {
    const search = $("search").value.trim();
    const query = new URLSearchParams({ ...range, search, notable: Number($("calls-only").checked) });
    const page = await api("GET", `rows?${query}`);
    const rows = page.rows.filter((row) => search || row.id >= this.#cleared);
    return { next: page.next, rows, more: page.more && rows.length === page.rows.length };
  }

  async #reload() {
    const page = await this.#fetch({});
    this.#rows.clear();
    this.#list.replaceChildren();
    [this.#since, this.#room] = [page.next, MOST_ROWS];
    this.#floor = page.more ? page.rows.at(-1).id : 0;
    this.#add(page.rows);
  }

  async #loadOlder() {
    const page = await this.#fetch({ before: this.#floor });
    this.#floor = page.more ? page.rows.at(-1).id : 0;
    this.#room += page.rows.length;
    this.#add(page.rows);
  }

  #add(summaries) {
    const anchor = this.#anchor();
    const before = anchor?.getBoundingClientRect().top;
    for (const summary of summaries) this.#draw(summary);
    const ids = [...this.#rows.keys()].sort((a, b) => b - a);
    if (ids.length > this.#room) this.#floor = Math.max(this.#floor, ids[this.#room - 1]);
    let below = null;
    // From the bottom up, and only what is new, because moving a node would lose its focus.
    for (const id of ids.reverse()) {
      const { node } = this.#rows.get(id);
      if (id < this.#floor && !node.open && node !== anchor) {
        this.#rows.delete(id);
        node.remove();
      } else {
        if (!node.isConnected) this.#list.insertBefore(node, below);
        below = node;
      }
    }
    const gap = this.#rows.get(ids.findLast((id) => id < this.#floor && this.#rows.has(id)))?.node;
    if (!this.#floor) this.#older.remove();
    else if (!this.#older.isConnected || this.#older.nextSibling !== (gap ?? null)) {
      this.#list.insertBefore(this.#older, gap ?? null);
    }
    this.#explain();
    if (anchor) this.#list.scrollTop += anchor.getBoundingClientRect().top - before;
  }

  // The row to hold still: an open one in view, or else the top one in view if the list is scrolled.
  #anchor() {
    const view = this.#list.getBoundingClientRect();
    const inView = [...this.#list.querySelectorAll(".row, .marker")].filter((node) => {
      const { top, bottom } = node.getBoundingClientRect();
      return bottom > view.top && top < view.bottom;
    });
    return inView.find((node) => node.open) ?? (this.#list.scrollTop > 0 ? inView[0] : undefined);
  }

  #explain() {
    let words = "Nothing yet. Point a client at the URL above; the newest request shows first.";
    if ($("search").value.trim() || $("calls-only").checked) words = "No request matches.";
    $("empty").textContent = this.#rows.size ? "" : words;
    $("pause").textContent = this.#paused ? "Paused" : "Pause";
  }

  #draw(summary) {
    const known = this.#rows.get(summary.id);
    if (known?.changed === summary.changed && known.open === summary.open) return;
    const node = known?.node ?? (summary.kind === "change" ? marker(summary) : request(summary.id));
    this.#rows.set(summary.id, { ...summary, node });
    if (summary.kind === "change") return;
    node.firstChild.replaceChildren(...cells(summary));
    if (node.open) showDetails(node, summary.id);
  }
}

const clock = (seconds) => span("time", new Date(seconds * 1000).toLocaleTimeString("en-GB"));

function marker({ time, title, tone }) {
  return element("div", { className: `marker ${tone}` }, clock(time), span("", title));
}

function request(id) {
  const node = element("details", { className: "row" }, element("summary"), element("div", { className: "entries" }));
  node.addEventListener("toggle", () => node.open && showDetails(node, id));
  return node;
}

function cells({ time, title, request_id, arguments: given, faults, tone, outcome, seconds }) {
  const asked = element("span", { className: "asked" }, element("code", { textContent: title }));
  asked.append(" ", span("quiet", `${request_id} ${given}`));
  const told = element("span", { className: `told ${tone}`, title: outcome }, outcome);
  if (faults) told.prepend(span("pill fault", faults));
  let took = seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
  if (seconds === null) took = "";
  return [clock(time), asked, told, span("took", took)];
}

async function showDetails(node, id) {
  const box = node.lastChild;
  try {
    const { entries, left_out } = await api("GET", `row?id=${id}`);
    // Entries that are there already stay, with their selection and any opened text.
    if (left_out || box.querySelector(".bad")) box.replaceChildren();
    box.append(...entries.slice(box.childElementCount).map(entryNode));
    if (left_out) box.append(element("p", { className: "quiet" }, `${left_out} entries in the middle are left out.`));
  } catch (error) {
    if (!box.childElementCount) box.append(element("p", { className: "bad" }, error.message));
  }
}

function entryNode({ kind, words, headers = {}, text = "" }) {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  const body = element("pre", { textContent: text.slice(0, SHORT_TEXT) });
  const node = element("div", {}, element("b", {}, `${SIGNS[kind]} ${words}`));
  node.append(element("pre", { className: "quiet", textContent: lines.join("\n") }), body);
  if (text.length > SHORT_TEXT) {
    const textContent = `Show all ${text.length.toLocaleString("en")} characters`;
    const more = element("button", { className: "small", textContent });
    more.onclick = () => {
      body.textContent = text;
      more.remove();
    };
    node.append(more);
  }
  return node;
}
