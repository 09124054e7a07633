// Adds filters, arrow keys and a dialog to a page that can be read without them.
// The address holds the filters in its query, and the open cell in its fragment.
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

// A table that is too wide scrolls in its own box, and says how many clients are out of sight.
function noteHiddenClients(box) {
  const { right } = box.getBoundingClientRect();
  const heads = all("thead tr:first-child [data-client]:not([hidden])", box);
  const beyond = heads.filter((head) => head.getBoundingClientRect().right > right + 8).length;
  const note = box.previousElementSibling;
  note.hidden = box.matches(".fits");
  note.textContent = beyond ? `${beyond} more ${beyond > 1 ? "clients" : "client"} to the right →` : "← Scroll back for the others";
  box.classList.toggle("more-right", beyond > 0);
}

function fitTables() {
  // A table's heading sticks below the filters, whose height depends on the window's width.
  const bar = document.querySelector(".filters");
  const isStuck = bar && getComputedStyle(bar).position === "sticky";
  root.style.setProperty("--filters", `${isStuck ? bar.offsetHeight : 0}px`);
  for (const box of all(".scroll")) {
    box.classList.toggle("fits", box.firstElementChild.offsetWidth <= box.clientWidth + 1);
    noteHiddenClients(box);
  }
}
addEventListener("resize", fitTables);
for (const box of all(".scroll")) {
  box.addEventListener("toggle", fitTables, true);
  box.addEventListener("scroll", () => noteHiddenClients(box), { passive: true });
}
fitTables();

// A browser scrolls the focus into its box, but knows nothing of the fixed row and column above it.
function uncover(stop, table) {
  const box = table.parentElement;
  const edges = (element) => element.getBoundingClientRect();
  stop.scrollIntoView({ block: "nearest", inline: "nearest" });
  box.scrollLeft -= Math.max(0, edges(stop.closest("tr").cells[0]).right + 6 - edges(stop).left);
  const covered = Math.max(0, edges(table.tHead).bottom + 6 - edges(stop).top);
  (box.matches(".fits") ? window : box).scrollBy(0, -covered);
}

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
  table.addEventListener("focusin", ({ target }) => {
    setStop(table, target);
    if (target.matches(":focus-visible")) uncover(target, table);
  });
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

const dialog = document.querySelector("dialog");
const opened = document.getElementById("opened");
const idOf = (link) => link.getAttribute("href").slice(1);

// A sandboxed frame may refuse to change its address. The page still works there.
function setAddress(how, change, state = history.state) {
  try {
    history[how](state, "", Object.assign(new URL(location), change));
    return true;
  } catch {
    return false;
  }
}

// Writing `hidden` where nothing changes would still make a large table lay itself out again.
function show(element, isWanted) {
  if (element.hidden === Boolean(isWanted)) element.hidden = !isWanted;
}

function showGroupHeadings(table) {
  let hasRows = false;
  for (const row of [...table.tBodies[0].rows].reverse()) {
    if (row.matches(".group")) show(row, hasRows);
    hasRows = !row.matches(".group") && (hasRows || !row.hidden);
  }
  setStop(table);
}

// Returns the ids of the cells that the filters leave.
function filterMatrix(wants) {
  const columns = all(".transports th", matrix);
  for (const head of columns) show(head, wants.value("client", head) && wants.value("transport", head));
  for (const head of all("th[scope=colgroup]", matrix)) {
    const own = columns.filter((c) => !c.hidden && c.dataset.client === head.dataset.client);
    show(head, own.length);
    head.colSpan = own.length || 1;
  }
  const left = new Set();
  const rows = all("tr[data-group]", matrix);
  for (const row of rows) {
    const [title, ...cells] = row.cells;
    const isChosen = wants.value("group", row) && wants.text(`${title.textContent} ${title.title}`);
    const before = left.size;
    for (const [index, cell] of isChosen ? cells.entries() : []) {
      const link = cell.firstElementChild;
      const matches = link && wants.grade(link) && (!wants.changed || link.dataset.change);
      show(cell, !columns[index].hidden);
      link?.classList.toggle("faint", !matches);
      if (matches && !cell.hidden) left.add(idOf(link));
    }
    show(row, left.size > before);
  }
  showGroupHeadings(matrix);
  form.querySelector("output").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length} scenarios`;
  return left;
}

// The totals count the cells that the filters leave.
function showTotals(left) {
  const links = all("td a", matrix).filter((link) => left.has(idOf(link)));
  for (const total of all("[data-total]")) {
    const count = links.filter((link) => link.dataset.verdict === total.dataset.total).length;
    total.querySelector("b").textContent = count;
    total.classList.toggle("faint", !count);
  }
}

function filterFindings(wants, left) {
  for (const item of all("#findings .finding, #changes .finding")) {
    const links = all(".places a", item);
    for (const link of links) show(link, left.has(idOf(link)));
    const isOwn = !item.dataset.verdict || wants.grade(item);
    show(item, isOwn && links.some((link) => !link.hidden));
  }
  for (const list of all("#findings .more, #changes .changes:has(.finding), #findings [data-client]")) {
    const hasSome = list.querySelector(".finding:not([hidden])");
    show(list, !wants.anything || hasSome);
    if (list.matches(".more")) {
      list.open = wants.anything;
      show(list.firstElementChild, !wants.anything);
    }
  }
  const hasClients = document.querySelector("#findings [data-client]:not([hidden])");
  show(document.querySelector("#findings .clients"), hasClients);
  show(document.querySelector("#findings .no-match"), !hasClients);
}

// A channel stays if it was measured in a cell that is left, or if its own name is asked for.
function filterTable(table, wants, left) {
  const heads = all("thead [data-client]", table);
  for (const head of heads) show(head, wants.value("client", head));
  for (const row of all("tbody tr:not(.group)", table)) {
    const [title, ...cells] = row.cells;
    cells.forEach((cell, index) => show(cell, !heads[index].hidden));
    const ids = all("td:not([hidden]) [data-cells]", row).flatMap((link) => link.dataset.cells.split(" "));
    const byName = wants.text(title.textContent) && (!wants.cells || !table.closest("#channels"));
    show(row, heads.some((head) => !head.hidden) && (byName || ids.some((id) => left.has(id))));
  }
  showGroupHeadings(table);
}

function filter() {
  const chosen = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const verdicts = chosen.getAll("verdict");
  const words = (chosen.get("text") ?? "").toLowerCase().split(/\s+/);
  const value = (name, element) => !chosen.has(name) || chosen.get(name) === (element.dataset[name] ?? "none");
  const wants = {
    value,
    anything: [...chosen].length > 0,
    cells: [...chosen.keys()].some((name) => name !== "text" && name !== "client"),
    changed: chosen.has("changed"),
    text: (text) => words.every((word) => text.toLowerCase().includes(word)),
    grade: (element) => value("impact", element) && (!verdicts.length || verdicts.includes(element.dataset.verdict)),
  };
  const left = filterMatrix(wants);
  showTotals(left);
  filterFindings(wants, left);
  for (const table of all("#channels table, #features table")) filterTable(table, wants, left);
  fitTables();
  setAddress("replaceState", { search: (savedFilters = String(chosen)) });
}

let savedFilters = location.search;
if (form) {
  const saved = new URLSearchParams(savedFilters);
  for (const field of all("[name]", form)) {
    if (field.type === "checkbox") field.checked = saved.getAll(field.name).includes(field.value);
    else field.value = saved.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.value = ""; // The link is from a report with other clients.
  }
  if (savedFilters) filter();
  form.addEventListener("input", filter);
  form.addEventListener("reset", () => setTimeout(filter));
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || dialog.open || event.target.matches("input[type=search]")) return;
    event.preventDefault();
    form.elements.text.focus();
  });
}

// The cell before or after the open one, among those that the filters leave.
function neighbour(step) {
  const links = all("td a", matrix);
  const here = links.findIndex((link) => idOf(link) === opened.dataset.cell);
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

const sources = new Map(
  all("#cells > [data-cells]").flatMap((source) => source.dataset.cells.split(" ").map((id) => [id, source])),
);

async function markupOf(source) {
  if (!source.content) return source.textContent;
  const bytes = Uint8Array.from(atob(source.content.textContent), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

// Shows one channel's line, and highlights only that channel's marker.
function chooseChannel(line) {
  const step = line.closest(".step");
  line.classList.add("chosen");
  step.open = true;
  for (const mark of all("mark", step)) mark.classList.toggle("other", !mark.textContent.includes(`:${line.dataset.channel}:`));
  step.scrollIntoView();
}

// `target` is a cell's id. A step's position and a channel may follow it, after slashes.
let latestTarget = null;
async function openCell(target) {
  const [id] = (latestTarget = target).split("/");
  const innerHTML = await markupOf(sources.get(id));
  if (latestTarget !== target) return;
  const copy = Object.assign(document.createElement("template"), { innerHTML }).content.getElementById(id);
  const line = all(".channel", copy).find((element) => element.id === target);
  for (const element of [copy, ...all("[id]", copy)]) element.removeAttribute("id");
  for (const command of all(".command", copy)) command.after(copyButton(command));
  opened.replaceChildren(copy);
  opened.dataset.cell = id;
  for (const button of all("[data-move]")) button.disabled = !neighbour(+button.dataset.move);
  const isOpening = !dialog.open;
  if (isOpening) dialog.showModal();
  if (isOpening || !dialog.contains(document.activeElement) || document.activeElement.disabled) opened.focus();
  opened.scrollTop = 0;
  if (line) chooseChannel(line);
}

function decoded(fragment) {
  try {
    return decodeURIComponent(fragment);
  } catch {
    return fragment;
  }
}

const isCell = (target) => sources.has(target.split("/")[0]);
let opener = null;
// Going back takes a moment, and a cell that is opened meanwhile must wait for it.
let wentBack = null;
let onWentBack = null;

function hideCell() {
  latestTarget = null;
  if (!dialog.open) return;
  dialog.close();
  opener?.focus({ preventScroll: !opener.dataset.reachedByNext });
}

// Opening a cell from the page adds a step to the history, so closing it takes that step back.
function closeCell() {
  if (!dialog.open) return;
  hideCell();
  if (!history.state?.fromPage) return setAddress("replaceState", { hash: "" });
  wentBack = new Promise((resolve) => (onWentBack = resolve));
  history.back();
}

function followAddress() {
  const target = decoded(location.hash.slice(1));
  const unknown = document.getElementById("unknown");
  const isUnknown = Boolean(target) && !isCell(target) && !document.getElementById(target);
  unknown.textContent = isUnknown ? `This report has no cell “${target}”. It may be from another run.` : "";
  show(unknown, isUnknown);
  if (isUnknown) scrollTo(0, 0);
  if (isCell(target)) openCell(target);
  else hideCell();
}

addEventListener("click", async (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || !isCell(decoded(idOf(link)))) return;
  event.preventDefault();
  await wentBack;
  delete (opener = link).dataset.reachedByNext;
  setAddress(history.state?.fromPage ? "replaceState" : "pushState", { hash: link.hash }, { fromPage: true });
  openCell(decoded(idOf(link)));
});

// A selection that is dragged out of the dialog also ends in a click on it.
let wasPressedOutside = false;
dialog.addEventListener("pointerdown", ({ target }) => (wasPressedOutside = target === dialog));
dialog.addEventListener("pointerup", ({ target }) => (wasPressedOutside &&= target === dialog));
dialog.addEventListener("click", ({ target }) => {
  if ((target === dialog && wasPressedOutside) || target.id === "close") closeCell();
  const next = target.dataset.move && neighbour(+target.dataset.move);
  if (!next) return;
  (opener = next).dataset.reachedByNext = "yes";
  setAddress("replaceState", { hash: next.hash });
  openCell(idOf(next));
});
dialog.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  event.preventDefault();
  closeCell();
});
dialog.addEventListener("cancel", closeCell); // A phone's own gesture for closing.
addEventListener("popstate", () => {
  setAddress("replaceState", { search: savedFilters }); // Back and Forward do not undo a filter.
  followAddress();
  onWentBack?.();
});
followAddress();
