// The controls. Each is a call of the HTTP API, and the page then shows what the server reports.

import { $, api, element, pause } from "./common.js";
import { Editor } from "./editor.js";
import { ScenarioList } from "./scenarios.js";
import { Traffic } from "./traffic.js";

// This action takes a mode, so it has a row of buttons to itself.
const BACKEND = "backend-fault";
const MOST_BADGES = 8;

const traffic = new Traffic(report);
const editor = new Editor((text) => change("PUT", "rules", text));
const scenarios = new ScenarioList(choose);
const drawn = {};
let state = null;
let refreshes = 0;

function report(error) {
  const isUnreachable = error instanceof TypeError;
  $("problem").textContent = isUnreachable ? "The server does not answer." : error.message;
  $("problem").scrollIntoView({ block: "nearest" });
}

// Gives the state right after this change, which a later one may already have replaced on the page.
async function change(method, path, body) {
  try {
    const reply = await api(method, path, body);
    $("problem").textContent = "";
    await refresh();
    return reply;
  } catch (error) {
    report(error);
    return null;
  }
}

const act = (action, settings = {}) => change("POST", `actions/${action}`, settings);

async function choose(scenario) {
  const chosen = await change("PUT", "scenario", { scenario });
  // The user's file is read afresh at each click, and may have been broken or mended.
  if (scenarios.isOwn(scenario)) await listScenarios().catch(report);
  if (!chosen || scenario !== null) return;
  for (const { ended_by } of chosen.in_force) if (ended_by) await act(ended_by.action, ended_by.arguments);
}

async function listScenarios() {
  scenarios.show((await api("GET", "scenarios")).scenarios);
}

async function refresh() {
  const mine = ++refreshes;
  const fresh = await api("GET", "state");
  // These cost the server more, and change only with a switch.
  const extras = fresh.switch === state?.switch ? {} : await api("GET", "state?refusals");
  if (mine !== refreshes) return;
  state = { ...state, ...fresh, ...extras };
  draw();
}

// Redraws a part only if its data changed, so that the keyboard's focus survives traffic.
function whenChanged(id, data, children) {
  const key = JSON.stringify(data);
  if (drawn[id] === key) return;
  drawn[id] = key;
  const hadFocus = $(id).contains(document.activeElement);
  $(id).replaceChildren(...children());
  if (hadFocus) ($(id).querySelector("[aria-current] button") ?? $(id).querySelector("button"))?.focus();
}

function setStatus(words, tone) {
  Object.assign($("status"), { textContent: words, className: `pill ${tone}` });
}

function draw() {
  const healthy = !state.scenario && !state.in_force.length;
  const unnamed = state.rules.length ? "Your own rules" : "Faults in force";
  setStatus(state.up ? "Serving" : "Port closed", state.up ? "good" : "bad");
  $("url").textContent = state.url;
  $("upstream").textContent = state.upstream ? `in front of ${state.upstream}` : "";
  $("name").textContent = state.scenario ?? (healthy ? "No faults" : unnamed);
  $("description").textContent = healthy ? "Every request gets its normal answer." : state.description;
  $("good-client").textContent = state.good_client && `A good client: ${state.good_client}`;
  $("notes").textContent = state.notes.join(" ");
  $("rules").replaceChildren(...state.rules.slice(0, MOST_BADGES).map(ruleBadge));
  whenChanged("in-force", state.in_force, () => state.in_force.map(faultInForce));
  drawSteps();
  drawButtons();
  editor.show(state.rules_text);
  scenarios.press(healthy ? "" : (state.scenario ?? undefined));
}

function drawSteps() {
  const untaken = state.untaken.join(" and ");
  $("untaken").textContent = untaken && `The failure has not happened yet: it takes the action ${untaken}. Follow the steps.`;
  $("guide").hidden = !state.steps.length;
  if (drawn.switch !== state.switch) $("guide").open = Boolean(untaken);
  drawn.switch = state.switch;
  const next = state.steps.findIndex((step) => !step.done);
  whenChanged("steps", state.steps, () => state.steps.map((step, index) => stepItem(step, index, next)));
}

function drawButtons() {
  for (const key of ["at", "error_body"]) {
    for (const button of $(key).children) {
      const refusal = state.refusals[key][button.value];
      button.setAttribute("aria-pressed", button.value === (state[key] ?? ""));
      Object.assign(button, { disabled: Boolean(refusal), title: refusal ?? "" });
    }
  }
  const actions = state.actions.filter((action) => action !== BACKEND);
  const actionButton = (action) => element("button", { textContent: action, onclick: () => act(action) });
  whenChanged("actions", actions, () => actions.map(actionButton));
  $("backend").hidden = !state.actions.includes(BACKEND);
  for (const button of $("modes").querySelectorAll("button")) {
    button.setAttribute("aria-pressed", button.textContent === (state.backend?.mode ?? "none"));
  }
}

function ruleBadge(rule, index) {
  const kinds = [rule.fault].flat().map((fault) => fault.type).join(" + ");
  return element("span", { className: "pill fault", textContent: `${rule.name ?? kinds}: fired ${state.fired[index]}×` });
}

function faultInForce({ text, ended_by }) {
  const item = element("li", {}, text);
  const onclick = () => act(ended_by.action, ended_by.arguments);
  if (ended_by) item.append(" ", element("button", { className: "small", textContent: "End it", onclick }));
  return item;
}

// A step of the client's is ticked off when its request arrives, or by hand if none can arrive.
function stepItem({ text, action, done }, index, next) {
  const item = element("li", { className: done ? "done" : "" }, text);
  if (index === next) item.setAttribute("aria-current", "step");
  if (index === next || (action && !done)) {
    const onclick = () => change("POST", "steps", { step: index + 1 });
    item.append(" ", element("button", { className: "small", textContent: action ? "Take this step" : "Done", onclick }));
  }
  return item;
}

async function follow() {
  let since = 0;
  let pid = null;
  for (;;) {
    try {
      // A mode that is switched at the simulator leaves no entry here, so no wait is long.
      const wait = pid === null ? 0 : traffic.isWaiting ? 1 : 2;
      const news = await api("GET", `trace?since=${since}&wait=${wait}&last=0`);
      since = news.next;
      await refresh();
      if (news.pid === pid) await traffic.update();
      else {
        // This is the first answer, or one from a new server on the same port.
        $("problem").textContent = "";
        await traffic.restart();
        await listScenarios();
        pid = news.pid;
      }
      await pause(100);
    } catch {
      setStatus("The server has stopped", "bad");
      await pause(1000);
      since = 1e14; // No server is at this entry, so it answers at once.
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
  button.onclick = () => act(BACKEND, { mode, seconds: mode === "latency" ? $("seconds").valueAsNumber : undefined });
}
$("copy").onclick = async () => {
  await navigator.clipboard.writeText(state.url);
  $("copy").textContent = "Copied";
  await pause(1200);
  $("copy").textContent = "Copy URL";
};
follow();
