// The rule editor. It shows the rules in force until someone types. What was typed is then a
// draft, which nothing but typing replaces, and which outlives a reload and a restart.

import { $ } from "./common.js";

const KEY = "mcp-spar-rule-draft";
// The draft as the server wrote it when it was applied, by which it is known among the rules in force.
const APPLIED_KEY = "mcp-spar-rule-draft-applied";
const EXAMPLE = JSON.stringify(
  [{ when: { method: "tools/call" }, fault: { type: "tool-error", message: "Not today." } }],
  null,
  2,
);

// Each tab has its own draft, and a new tab starts with the one that was typed last.
function inStores(use) {
  try {
    return [sessionStorage, localStorage].map(use);
  } catch {
    return []; // Storage is switched off or full, so the draft lasts only as long as the page.
  }
}

const stored = (key) => inStores((store) => store.getItem(key)).find((text) => text !== null) ?? null;
const keep = (key, text) => inStores((store) => store.setItem(key, text));

export class Editor {
  #draft = stored(KEY);
  #showsDraft = this.#draft !== null;
  #inForce = null;
  #applied = stored(APPLIED_KEY);

  constructor(apply) {
    $("own").open = this.#showsDraft;
    $("editor").oninput = () => {
      [this.#draft, this.#showsDraft, this.#applied] = [$("editor").value, true, ""];
      keep(KEY, this.#draft);
      keep(APPLIED_KEY, "");
      this.#draw();
    };
    $("swap").onclick = () => {
      this.#showsDraft = !this.#showsDraft;
      this.#draw();
    };
    $("apply").onclick = async () => {
      const text = $("editor").value;
      const state = await apply(text.trim() ? text : "[]");
      if (state && text === this.#draft) keep(APPLIED_KEY, (this.#applied = state.rules_text));
      this.#draw();
    };
    this.#draw();
  }

  // `text` is the rules in force, as the server has written them.
  show(text) {
    this.#inForce = text;
    this.#draw();
  }

  #draw() {
    const rules = this.#inForce && this.#inForce !== "[]" ? this.#inForce : EXAMPLE;
    const text = this.#showsDraft ? this.#draft : rules;
    if ($("editor").value !== text) $("editor").value = text;
    $("swap").hidden = this.#draft === null;
    $("swap").textContent = this.#showsDraft ? "Show the rules in force" : "Back to my draft";
    const isApplied = this.#applied !== null && this.#applied === this.#inForce;
    let note = rules === EXAMPLE ? "An example. No rule is in force." : "These rules are in force.";
    if (this.#showsDraft) note = isApplied ? "Your draft is in force." : "Your draft. Apply it to put it in force.";
    else if (this.#draft !== null) note += " Typing here replaces your draft.";
    $("draft-note").textContent = note;
  }
}
