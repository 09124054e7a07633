// The list of scenarios. It is one stop for the Tab key, and the arrow keys move inside it.

import { $, element } from "./common.js";

const HEALTHY = { name: null, group: "", description: "Ends every fault.", topics: [] };
const MOVES = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };

const isOwn = (scenario) => scenario.group === "yours";
// So that "paginated" finds "pagination", and "retries" finds "retry".
const stem = (word) => word.replace(/(?<=[a-z]{4})(ions?|ing|ie[sd]|e[sd]?|s|y)$/, "");

export class ScenarioList {
  #scenarios = [];
  #pressed;
  // The button that the keyboard reaches first: after a search, the first match.
  #first = 0;

  constructor(choose) {
    this.choose = choose;
    $("filter").oninput = $("show-all").onchange = () => this.#draw();
    $("filter").onkeydown = (event) => {
      if (event.key === "ArrowDown" && this.#buttons[this.#first]) this.#move(event, this.#first);
    };
    $("scenarios").onkeydown = (event) => {
      if (event.key in MOVES) this.#move(event, this.#buttons.indexOf(event.target) + MOVES[event.key]);
    };
    $("scenarios").addEventListener("focusin", (event) => this.#makeTabStop(event.target));
  }

  show(scenarios) {
    const sorted = scenarios.toSorted((a, b) => isOwn(b) - isOwn(a));
    if (JSON.stringify(sorted) === JSON.stringify(this.#scenarios)) return;
    this.#scenarios = sorted;
    const focused = this.#buttons.find((button) => button === document.activeElement);
    this.#draw();
    if (focused) this.#buttons.find((button) => button.value === focused.value)?.focus();
  }

  isOwn(name) {
    return this.#scenarios.some((scenario) => scenario.name === name && isOwn(scenario));
  }

  // `name` is "" for no faults, and undefined if none of the list is in force.
  press(name) {
    this.#pressed = name;
    for (const button of this.#buttons) button.setAttribute("aria-pressed", button.value === name);
  }

  get #buttons() {
    return [...$("scenarios").querySelectorAll("button")];
  }

  #move(event, index) {
    event.preventDefault();
    this.#buttons[Math.max(0, Math.min(index, this.#buttons.length - 1))]?.focus();
  }

  #makeTabStop(chosen) {
    for (const button of this.#buttons) button.tabIndex = button === chosen ? 0 : -1;
  }

  #draw() {
    const words = $("filter").value.toLowerCase().split(/\s+/).filter(Boolean).map(stem);
    const fitting = this.#scenarios.filter((scenario) => {
      const text = [scenario.name, scenario.group, scenario.description, ...scenario.topics].join(" ");
      return words.every((word) => text.toLowerCase().includes(word));
    });
    const shown = fitting.filter((scenario) => !scenario.refusal || isOwn(scenario) || $("show-all").checked);
    const nodes = [HEALTHY, ...shown].flatMap((scenario, index, all) => {
      const opensGroup = index && scenario.group !== all[index - 1].group;
      const heading = opensGroup ? [element("h3", { textContent: scenario.group })] : [];
      return [...heading, this.#entry(scenario, index)];
    });
    $("scenarios").replaceChildren(...nodes);
    let nothing = "No scenario matches.";
    if (fitting.length) nothing = `This server cannot take the ${fitting.length} that match. Tick the box to see why.`;
    $("no-scenario").textContent = shown.length || !this.#scenarios.length ? "" : nothing;
    this.#first = words.length ? 1 : 0;
    this.#makeTabStop(this.#buttons[this.#first] ?? this.#buttons[0]);
    this.press(this.#pressed);
  }

  #entry({ name, description, refusal }, index) {
    const button = element("button", {
      textContent: name ?? "No faults",
      value: name ?? "",
      className: refusal ? "refused" : "",
      onclick: () => this.choose(name),
    });
    const about = element("p", { id: `about-${index}`, textContent: description });
    if (refusal) about.append(" ", element("span", { className: "fault", textContent: refusal }));
    button.setAttribute("aria-describedby", about.id);
    return element("div", { className: "scenario" }, button, about);
  }
}
