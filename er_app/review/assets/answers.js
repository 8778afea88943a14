// The view that lists the answers given, so that any of them can be withdrawn.

import { button, counted, el, fill, note } from "./dom.js";
import { answerRow } from "./pairs.js";
import { action, call } from "./server.js";

const root = el("section", { class: "narrow" });
let offset = 0;
let shown = "";

async function load() {
  const page = await call("answers", { offset });
  const wanted = JSON.stringify(page);
  if (wanted === shown) return; // drawing it again could swallow a click
  shown = wanted;
  const turn = (to) => {
    offset = to;
    return load();
  };
  fill(root,
    el("div", { class: "heading" }, el("h1", {}, "Your answers"), note("The newest first. Each is already on disk.")),
    el("div", { class: "card" }, el("ul", { class: "answers" }, page.rows.map((row) => answerRow(row, load))), pager(page, turn, "answer")));
}

export function pager({ offset, rows, total, step }, turn, ...noun) {
  return el("div", { class: "pager" },
    note(total > step && `${offset + 1}–${offset + rows.length} of `, counted(total, ...noun)),
    offset > 0 && button("Previous", action(() => turn(offset - step))),
    offset + step < total && button("Next", action(() => turn(offset + step))));
}

export const answers = { root, keys: {}, open: load, changed: load };
