// Adds filters, arrow keys and a dialog to a page that can be read without them.
// The only markup that it parses is a cell's own, in which the template has escaped every value.
"use strict";
const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const isShown = (element) => !element.closest("[hidden]");
root.classList.add("js");

document.getElementById("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
});

function fitTables() {
  for (const box of all(".scroll")) {
    box.classList.toggle("fits", box.firstElementChild.offsetWidth <= box.clientWidth + 1);
  }
}
addEventListener("resize", fitTables);
addEventListener("toggle", fitTables, true);
fitTables();

// Each table is one stop for Tab, and the arrow keys move within it.
const STOPS = "td a, td summary";
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function setStop(table, stop = all(STOPS, table).find(isShown)) {
  table.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
  stop?.setAttribute("tabindex", "0");
}

for (const table of all(".grid")) {
  for (const stop of all(STOPS, table)) stop.tabIndex = -1;
  setStop(table);
  table.addEventListener("focusin", ({ target }) => setStop(table, target));
  table.addEventListener("keydown", (event) => {
    const from = event.target.closest("td");
    if (!from || event.altKey || event.metaKey || !Object.hasOwn(MOVES, event.key)) return;
    event.preventDefault();
    const [down, right] = MOVES[event.key];
    let [row, column] = [from.parentElement.rowIndex, from.cellIndex];
    while (table.rows[(row += down)] && (column += right) > 0 && column < from.parentElement.cells.length) {
      const stop = table.rows[row].cells[column]?.querySelector("a, summary");
      if (stop && isShown(stop)) return stop.focus();
    }
  });
}

const form = document.querySelector(".filters");
const matrix = document.querySelector("#matrix table");

function filter() {
  const chosen = new FormData(form);
  const verdicts = chosen.getAll("verdict");
  const words = chosen.get("text").toLowerCase().split(/\s+/);
  const allows = (name, element) => !chosen.get(name) || chosen.get(name) === element.dataset[name];
  const columns = all(".transports th", matrix);
  for (const head of columns) head.hidden = !allows("client", head) || !allows("transport", head);
  for (const head of all("th[scope=colgroup]", matrix)) {
    const own = columns.filter((c) => !c.hidden && c.dataset.client === head.dataset.client);
    head.hidden = !own.length;
    head.colSpan = own.length || 1;
  }
  const rows = all("tr[data-group]", matrix);
  for (const row of rows) {
    let hasMatch = false;
    columns.forEach((head, index) => {
      const cell = row.cells[index + 1];
      const link = cell.firstElementChild;
      const matches = link && (!verdicts.length || verdicts.includes(link.dataset.verdict));
      cell.hidden = head.hidden;
      link?.classList.toggle("faint", !matches);
      hasMatch ||= matches && !cell.hidden;
    });
    const text = `${row.cells[0].textContent} ${row.cells[0].title}`.toLowerCase();
    row.hidden = !hasMatch || !allows("group", row) || !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden);
  for (const heading of all("tr.group", matrix)) {
    heading.hidden = !shown.some((row) => row.dataset.group === heading.nextElementSibling.dataset.group);
  }
  document.querySelector("#matrix output").textContent = `${shown.length} of ${rows.length} scenarios`;
  setStop(matrix);
  fitTables();
}

if (form) {
  form.addEventListener("input", filter);
  form.addEventListener("reset", () => setTimeout(filter));
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || dialog.open || event.target.matches("input[type=search]")) return;
    event.preventDefault();
    form.elements.text.focus();
  });
  addEventListener("pageshow", filter); // A browser restores the form when it comes back.
}

const dialog = document.querySelector("dialog");
const opened = document.getElementById("opened");
let opener = null;

// The cell before or after the open one, among those that the filters leave.
function neighbour(step) {
  const links = all("td a", matrix);
  const here = links.findIndex((link) => link.hash === `#${opened.dataset.cell}`);
  const onward = step > 0 ? links.slice(here + 1) : links.slice(0, here).reverse();
  return onward.find((link) => isShown(link) && !link.matches(".faint, .v-na"));
}

function copyButton(command) {
  const button = Object.assign(document.createElement("button"), { textContent: "Copy command" });
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(command);
    try {
      await navigator.clipboard.writeText(command.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected: now copy it";
    }
  });
  return button;
}

const sources = new Map(all("#cells > noscript").map((source) => [source.dataset.cell, source]));
const parsed = (markup) => Object.assign(document.createElement("template"), { innerHTML: markup }).content;
let sharedMarkup = null;

// A text that recurs is written once, in the first cell that has it.
function sharedText(id) {
  sharedMarkup ??= new Map(
    [...sources.values()].flatMap((source) =>
      [...source.textContent.matchAll(/<pre id="(t\d+)">[^<]*/g)].map(([markup, id]) => [id, markup]),
    ),
  );
  return parsed(sharedMarkup.get(id)).textContent;
}

function openCell(id) {
  if (!sources.has(id)) return false;
  const copy = parsed(sources.get(id).textContent).firstElementChild;
  for (const block of all("[data-copy]", copy)) block.textContent = sharedText(block.dataset.copy);
  for (const element of [copy, ...all("[id]", copy)]) element.removeAttribute("id");
  for (const command of all(".command", copy)) command.after(copyButton(command));
  opened.replaceChildren(copy);
  opened.dataset.cell = id;
  for (const button of all("[data-move]")) button.disabled = !neighbour(+button.dataset.move);
  const isOpening = !dialog.open;
  if (isOpening) dialog.showModal();
  if (isOpening || !dialog.contains(document.activeElement) || document.activeElement.disabled) opened.focus();
  opened.scrollTop = 0;
  history.replaceState(null, "", `#${id}`);
  return true;
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const wantsTab = event.ctrlKey || event.metaKey || event.shiftKey;
  if (link && !wantsTab && openCell(link.hash.slice(1))) {
    event.preventDefault();
    opener = link;
  }
});
dialog.addEventListener("click", ({ target }) => {
  if (target === dialog || target.id === "close") dialog.close();
  const next = target.dataset.move && neighbour(+target.dataset.move);
  if (next) openCell((opener = next).hash.slice(1));
});
dialog.addEventListener("close", () => {
  if (dialog.open) return; // The event comes late, and another cell may be open by now.
  if (location.hash === `#${opened.dataset.cell}`) history.replaceState(null, "", location.href.split("#")[0]);
  if (!document.activeElement.matches("input, select")) opener?.focus();
});
const followAddress = () => openCell(location.hash.slice(1)) || dialog.close();
addEventListener("hashchange", followAddress);
followAddress();
