// The two views that ask about one pair at a time: the questions, and the audit.

import { button, counted, el, fill, note, number, stretch, tag, verdict } from "./dom.js";
import { keysOf, legend, pairTable, recordName, submit, undoLast } from "./pairs.js";
import { action, call, latestOnly, remembered } from "./server.js";

function asking(name, { heading, ending }) {
  // A step is a pair and what was saved about it, which for a skip is nothing.
  const steps = remembered(name, []);
  const skips = () => steps.filter((step) => !step.saved);
  const root = el("section", { class: "asking" });
  const ask = latestOnly();
  let pair = null;
  let shown = "";

  async function load(instead) {
    const state = await ask(name, { skipped: skips().map((step) => keysOf(step.pair)) });
    if (!state) return;
    pair = instead ?? state.pair;
    const wanted = JSON.stringify([state, pair, steps.length]);
    if (wanted === shown) return;
    shown = wanted;
    const again = skips().length && button("Ask the skipped pairs again", action(forgetSkips));
    fill(root,
      heading(state),
      el("div", { class: "card" }, pair ? pairTable(pair) : el("div", { class: "ending" }, ending(state), again)),
      el("footer", {},
        el("div", { class: "choices" },
          choice("No match", "N", keys.n, "no", pair), choice("Match", "Y", keys.y, "yes", pair),
          choice("Skip", "S", keys.s, "", pair), choice("Undo", "U", keys.u, "", steps.length)),
        el("div", { class: "under" }, lastStep(steps.at(-1)), legend())));
    scrollTo(0, 0);
  }

  function advance(saved) {
    steps.push({ pair: { left: pair.left, right: pair.right }, saved });
    return load();
  }

  function forgetSkips() {
    steps.splice(0, steps.length, ...steps.filter((step) => step.saved));
    return load();
  }

  async function undo() {
    const step = steps.at(-1);
    if (!step) return;
    await undoLast(steps);
    await load(await call("pair", { pair: keysOf(step.pair) }));
  }

  async function send(label) {
    try {
      await submit("answer", { pair: keysOf(pair), label, audit: name === "audit" }, advance);
    } catch (error) {
      if (!error.gone) throw error;
      await load();
      throw new Error(`${error.message} That answer was not saved.`);
    }
  }

  const answer = (label) => action(() => pair && send(label));
  const keys = { y: answer(1), n: answer(0), s: action(() => pair && advance(null)), u: action(undo) };

  return {
    root,
    keys: { ...keys, arrowright: keys.y, arrowleft: keys.n },
    open: () => load(),
    changed: () => pair || load(), // a pair never changes under the reader's eyes
  };
}

const choice = (text, key, onclick, kind, enabled) =>
  el("button", { class: kind, onclick, disabled: !enabled, "aria-keyshortcuts": key }, text, el("kbd", { "aria-hidden": true }, key));

const lastStep = (step) =>
  el("p", { class: "note last", role: "status" },
    step && [step.saved ? verdict(step.saved.label) : tag("Skipped"), recordName(step.pair.left), "and", recordName(step.pair.right)]);

export const questions = asking("question", {
  heading: () => el("div", { class: "heading" }, el("h1", {}, "Are these the same thing?")),
  ending: () => [el("h2", {}, "No questions are left"), note("More may come once the model has learned from your answers.")],
});

// Rounded outwards, so that the interval shown is never narrower than the true one.
const percent = (share, round = Math.round) => `${round(Math.round(share * 1e9) / 1e6) / 10}%`;

function estimate({ precision, low, high, right, wrong, unknown }, population) {
  const census = right + wrong + unknown === population;
  return [
    el("h2", {}, "Precision"),
    el("p", { class: "figure" }, precision === null ? "Unknown" : percent(precision)),
    el("p", {}, `${census ? "Every pair was drawn" : "95% interval"}: ${percent(low, Math.floor)} to ${percent(high, Math.ceil)}`),
    el("div", { class: "interval" }, stretch(low, high)),
    el("div", { class: "axis" }, el("span", {}, "0%"), el("span", {}, "50%"), el("span", {}, "100%")),
    note(`${number(right)} right and ${number(wrong)} wrong. `,
      unknown && `The interval allows for the ${number(unknown)} skipped being all wrong, or all right. `,
      "This is an estimate for the files as they are now. If Finish changes the entities, a new audit is drawn."),
  ];
}

export const audit = asking("audit", {
  heading: (state) =>
    el("div", { class: "heading" },
      el("h1", {}, state.pair ? "Audit: are these the same thing?" : "Audit"),
      state.size && el("label", {}, `${state.done} of ${state.size}`, el("progress", { value: state.done, max: state.size })),
      state.size && note(`Drawn at random from the ${counted(state.population, "pair")} that clusters.csv puts together. `,
        state.pair && state.behind && el("b", {}, "It lacks your latest answers: to audit their effect, press Finish first."))),
  ending: (state) =>
    state.estimate ? estimate(state.estimate, state.population) : el("h2", {}, "The result has no matches to audit"),
});
