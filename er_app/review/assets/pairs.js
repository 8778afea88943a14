// Showing records and pairs, and naming the earlier answers that a new one contradicts.

import { button, closeButton, dialog, el, note, showDialog, verdict } from "./dom.js";
import { action, call } from "./server.js";

export const keysOf = (pair) => [pair.left.key, pair.right.key];

export const recordName = (record) =>
  el("span", { class: "name" }, record.table && el("bdi", { class: "source" }, record.table), el("bdi", {}, record.id));

export const recordLine = (record) => el("div", { class: "line" }, recordName(record), el("bdi", {}, record.text));

function marked(pieces, others) {
  const marks = others.length ? ["near", "differs"] : []; // an empty cell disagrees with nothing
  const nodes = pieces.map(([text, mark]) => (marks.includes(mark) ? el("mark", { class: mark }, text) : text));
  return el("td", { dir: "auto", class: pieces.length ? "" : "empty" }, nodes);
}

export const pairTable = (pair) =>
  el("table", { class: "pair" },
    el("thead", {}, el("tr", {}, el("td", {}), [pair.left, pair.right].map((r) => el("th", { scope: "col" }, recordName(r))))),
    el("tbody", {}, pair.columns.map((line) =>
      el("tr", {}, el("th", { scope: "row" }, line.name), marked(line.left, line.right), marked(line.right, line.left)))));

export const legend = () =>
  note(el("mark", { class: "differs" }, "in one record only"), " ", el("mark", { class: "near" }, "nearly the same"));

export function answerRow(answer, withdrawn) {
  const withdraw = () => call("withdraw", { pairs: [keysOf(answer)], label: answer.label }).then(withdrawn);
  return el("li", {},
    el("div", {}, verdict(answer.label)),
    el("div", { class: "lines" }, recordLine(answer.left), recordLine(answer.right), el("small", {}, answer.place)),
    button("Withdraw", action(withdraw)));
}

// Send an answer or a split, and call `done` with what was saved, once that is on disk.
export async function submit(name, body, done) {
  const { saved, conflict } = await call(name, body);
  if (!conflict) {
    dialog.close();
    return done(saved);
  }
  showDialog("That answer cannot stand",
    [
      el("p", {}, conflict.reason),
      note("It was not saved. ", conflict.answers.length && "Withdraw an earlier answer to save this one, or go back."),
      el("ul", { class: "answers" }, conflict.answers.map((answer) => answerRow(answer, () => submit(name, body, done)))),
    ],
    closeButton("Go back"));
}

// Drop the last step, and withdraw what it saved.
export async function undoLast(steps) {
  const step = steps.pop();
  try {
    if (step?.saved) await call("withdraw", step.saved);
  } catch (error) {
    if (error.gone) error.message += " If its answer still counts, withdraw it under Answers.";
    else steps.push(step);
    throw error;
  }
}
