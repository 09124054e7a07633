// The controls. Each is a call of the HTTP API, and the page then shows what the server reports.

import { Traffic, element } from "./traffic.js";

const $ = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const traffic = new Traffic($("rows"));
const HEALTHY = { name: null, group: "", description: "Every request gets its normal answer." };
// This action takes a mode, so it has a row of buttons to itself.
const BACKEND = "backend-fault";

let state = null;
let scenarios = [];
let drawn = {};

async function api(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const reply = await fetch(`api/${path}`, { method, headers, body });
  const value = await reply.json();
  if (!reply.ok) throw new Error(value.error);
  return value;
}

async function change(method, path, body) {
  try {
    await api(method, path, typeof body === "string" ? body : JSON.stringify(body));
    $("problem").textContent = "";
    await refresh(true);
  } catch (error) {
    $("problem").textContent = error.message;
  }
}

async function refresh(whole) {
  state = { ...state, ...(await api("GET", whole ? "state?refusals" : "state")) };
  draw();
}

// Redraws a part only if its data changed, so that focus and a half-made edit survive traffic.
function whenChanged(part, data, redraw) {
  const key = JSON.stringify(data);
  if (drawn[part] !== key) redraw();
  drawn[part] = key;
}

function setStatus(words, tone) {
  Object.assign($("status"), { textContent: words, className: `pill ${tone}` });
}

function draw() {
  const healthy = !state.scenario && !state.rules.length;
  setStatus(state.up ? "Serving" : "Port closed", state.up ? "good" : "bad");
  $("url").textContent = state.url;
  $("upstream").textContent = state.upstream ? `in front of ${state.upstream}` : "";
  $("name").textContent = state.scenario ?? (healthy ? "No faults" : "Your own rules");
  $("description").textContent = healthy ? HEALTHY.description : state.description;
  $("good-client").textContent = state.good_client && `A good client: ${state.good_client}`;
  $("notes").textContent = state.notes.join(" ");
  $("rules").replaceChildren(...state.rules.map(ruleBadge));
  for (const key of ["at", "error_body"]) {
    for (const button of $(key).children) {
      const refusal = state.refusals[key][button.value];
      button.setAttribute("aria-pressed", button.value === (state[key] ?? ""));
      Object.assign(button, { disabled: Boolean(refusal), title: refusal ?? "" });
    }
  }
  const actions = state.actions.filter((action) => action !== BACKEND);
  whenChanged("actions", actions, () => $("actions").replaceChildren(...actions.map(actionButton)));
  $("backend").hidden = !state.actions.includes(BACKEND);
  whenChanged("editor", state.rules, () => {
    const example = [{ when: { method: "tools/call" }, fault: { type: "tool-error", message: "Not today." } }];
    $("editor").value = JSON.stringify(state.rules.length ? state.rules : example, null, 2);
  });
  for (const button of $("scenarios").querySelectorAll("button")) {
    button.setAttribute("aria-pressed", button.value ? button.value === state.scenario : healthy);
  }
}

function ruleBadge(rule, index) {
  const kinds = [rule.fault].flat().map((fault) => fault.type).join(" + ");
  const textContent = `${rule.name ?? kinds}: fired ${state.fired[index]}×`;
  return element("span", { className: "pill fault", textContent, title: JSON.stringify(rule.when) ?? "" });
}

function actionButton(action) {
  return element("button", { textContent: action, onclick: () => change("POST", `actions/${action}`, {}) });
}

function drawScenarios() {
  const words = $("filter").value.toLowerCase().split(/\s+/);
  const fits = (s) => words.every((w) => `${s.name} ${s.group} ${s.description}`.toLowerCase().includes(w));
  const shown = scenarios.filter((s) => fits(s) && (!s.refusal || $("show-all").checked));
  shown.sort((a, b) => (b.group === "yours") - (a.group === "yours"));
  const nodes = [HEALTHY, ...shown].flatMap((scenario, index, all) => {
    const button = element("button", {
      textContent: scenario.name ?? "No faults",
      value: scenario.name ?? "",
      title: scenario.refusal ?? scenario.description,
      className: scenario.refusal ? "refused" : "",
      onclick: () => change("PUT", "scenario", { scenario: scenario.name }),
    });
    const opensGroup = index && scenario.group !== all[index - 1].group;
    return opensGroup ? [element("h3", { textContent: scenario.group }), button] : [button];
  });
  $("scenarios").replaceChildren(...nodes);
  if (state) draw();
}

async function follow() {
  let since = 0;
  let pid = null;
  for (;;) {
    try {
      const wait = pid === null ? 0 : 20;
      const news = await api("GET", `trace?since=${since}&wait=${wait}&last=2000&clip=4000`);
      if (news.pid !== pid) {
        // The first answer, or one from a new server on the same port.
        [pid, since] = [news.pid, 0];
        traffic.clear();
        await refresh(true);
        scenarios = (await api("GET", "scenarios")).scenarios;
        drawScenarios();
        continue;
      }
      since = news.next;
      traffic.add(news.entries);
      await refresh(news.entries.some((entry) => entry.event === "switch"));
      await pause(100);
    } catch {
      setStatus("The server has stopped", "bad");
      await pause(1000);
      await refresh(true).catch(() => {});
    }
  }
}

for (const key of ["at", "error_body"]) {
  for (const button of $(key).children) {
    button.onclick = () => change("PATCH", "scenario", { [key]: button.value || null });
  }
}
for (const button of $("modes").querySelectorAll("button")) {
  const mode = button.textContent;
  const seconds = () => (mode === "latency" ? $("seconds").valueAsNumber : undefined);
  button.onclick = () => change("POST", `actions/${BACKEND}`, { mode, seconds: seconds() });
}
$("filter").oninput = $("show-all").onchange = drawScenarios;
$("calls-only").onchange = (event) => $("rows").classList.toggle("calls-only", event.target.checked);
$("clear").onclick = () => traffic.clear();
$("apply").onclick = () => change("PUT", "rules", $("editor").value.trim() || "[]");
$("copy").onclick = async () => {
  await navigator.clipboard.writeText(state.url);
  $("copy").textContent = "Copied";
  await pause(1200);
  $("copy").textContent = "Copy URL";
};
follow();
