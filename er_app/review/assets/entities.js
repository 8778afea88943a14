// The view that browses and searches the entities, shows what holds one together, and splits records off.

import { pager } from "./answers.js";
import { button, closeButton, counted, el, fill, note, showDialog, stretch, svg, tag, verdict } from "./dom.js";
import { keysOf, legend, pairTable, recordName, submit, undoLast } from "./pairs.js";
import { action, call, latestOnly, remembered, showFailure } from "./server.js";

const MOST_DRAWN = 30;
const TYPING_MS = 150;

const steps = remembered("entities", []);
const search = el("input", { type: "search", placeholder: "Search words or an id", "aria-label": "Search", maxlength: 200, oninput: typed });
const order = el("select", { "aria-label": "Order", onchange: () => list(0, 0).catch(showFailure) },
  el("option", { value: "weakest" }, "Weakest first"), el("option", { value: "largest" }, "Largest first"));
const found = el("div", { class: "found" });
const detail = el("div", { class: "detail" });
const root = el("section", { class: "entities" }, el("aside", { class: "card" }, el("div", { class: "search" }, search, order), found), detail);
const [askPage, askEntity] = [latestOnly(), latestOnly()];
let offset = 0;
let focus = null; // an entity is followed by one of its records, since entities change as the model learns
let shown = "";
let listed = "";
let typing;

function typed() {
  clearTimeout(typing);
  typing = setTimeout(() => list(0, 0).catch(showFailure), TYPING_MS);
}

async function list(from, scrolled) {
  const page = await askPage("entities", { query: search.value, order: order.value, offset: from });
  if (!page) return;
  offset = page.offset;
  focus ??= page.rows[0]?.record;
  const row = ({ record, entity_id, size, weakest }) =>
    el("li", {},
      el("button", { "data-entity": entity_id, onclick: action(() => show(record)) },
        el("bdi", {}, record.text || record.id),
        el("small", {}, counted(size, "record"), weakest !== null && ` · weakest pair ${weakest.toFixed(2)}`)));
  const wanted = JSON.stringify(page);
  if (wanted !== listed) fill(found, el("ul", {}, page.rows.map(row)), pager(page, (to) => list(to, 0), "entity", "entities"));
  listed = wanted;
  found.firstChild.scrollTop = scrolled;
  markCurrent();
}

function markCurrent() {
  for (const row of found.querySelectorAll("[data-entity]")) row.ariaCurrent = row.dataset.entity === detail.dataset.entity;
}

async function show(record) {
  focus = record;
  const entity = await askEntity("entity", { record: record.key });
  const wanted = JSON.stringify([entity, steps.length]);
  if (!entity || wanted === shown) return;
  shown = wanted;
  const { members, links } = entity;
  detail.dataset.entity = entity.entity_id;
  fill(detail,
    el("div", { class: "card" },
      el("div", { class: "heading" },
        el("h1", {}, `Entity ${entity.entity_id} `, el("small", {}, counted(entity.size, "record"), entity.size > members.length && `, ${members.length} shown`)),
        steps.length && button(`Undo ${steps.at(-1).what}`, undo)),
      el("div", { class: "scroll" },
        el("table", { class: "members" },
          el("thead", {}, el("tr", {}, ["#", "Record", ...entity.columns].map((name) => el("th", { scope: "col" }, name)), el("td", {}))),
          el("tbody", {}, members.map((_, at) => memberRow(members, at)))))),
    entity.size > 1 && el("div", { class: "card" },
      el("h2", {}, "What holds it together"),
      note("The bold pairs are the strongest that connect its records, weakest first. ",
        !entity.connected && "Identical records of one table need no pair. ", "Choose a pair to compare it."),
      el("div", { class: "holding" },
        members.length > 2 && members.length <= MOST_DRAWN && graph(members, links),
        el("ul", { class: "links" }, links.map((link) => linkRow(members, link))))));
  markCurrent();
}

function memberRow(members, at) {
  const { record, leaving } = members[at];
  const others = members.filter((_, other) => other !== at).map((member) => member.record);
  const split = action(() =>
    submit("split", { record: record.key, others: others.map((other) => other.key) }, (saved) => {
      if (String(record.key) === String(focus.key)) focus = others[0];
      return took(saved, "the split");
    }));
  return el("tr", { class: leaving ? "leaving" : "" },
    el("td", {}, el("b", { class: "node" }, `${at + 1}`)),
    el("th", { scope: "row" }, recordName(record)),
    record.cells.map((cell) => el("td", { dir: "auto" }, el("div", { class: cell.length > 30 ? "long" : "" }, cell))),
    el("td", {}, leaving ? tag("Split off", "no") : others.length && button("Split off", split)));
}

const linkRow = (members, link) =>
  el("li", {},
    el("button", { class: link.holds ? "holds" : "", onclick: comparing(members, link) },
      el("b", { class: "node" }, `${link.left + 1}`), el("b", { class: "node" }, `${link.right + 1}`),
      el("span", { class: "bar" }, stretch(0, link.score)), link.score.toFixed(2), link.label !== null && verdict(link.label)));

function graph(members, links) {
  const place = (at) => [Math.sin, (turn) => -Math.cos(turn)].map((wave) => 100 * wave((2 * Math.PI * (at - 0.5)) / members.length));
  const line = (link) => {
    const [[x1, y1], [x2, y2]] = [place(link.left), place(link.right)];
    return svg("line", { x1, y1, x2, y2, class: link.holds ? "holds" : "", onclick: comparing(members, link) }, svg("title", {}, link.score.toFixed(2)));
  };
  const node = (_, at) => svg("g", { transform: `translate(${place(at)})` }, svg("circle", { r: 10 }), svg("text", {}, `${at + 1}`));
  return svg("svg", { viewBox: "-115 -115 230 230", "aria-hidden": true }, links.toReversed().map(line), members.map(node));
}

const comparing = (members, link) =>
  action(async () => {
    const pair = await call("pair", { pair: [link.left, link.right].map((at) => members[at].record.key) });
    const answer = (label) => action(() => submit("answer", { pair: keysOf(pair), label }, (saved) => took(saved, "the answer")));
    showDialog("Are these the same thing?", [pairTable(pair), legend()], button("No match", answer(0), "no"), button("Match", answer(1), "yes"), closeButton());
  });

function took(saved, what) {
  steps.push({ saved, what });
  return load();
}

const undo = action(() => undoLast(steps).then(load));

async function load() {
  await list(offset, found.firstChild?.scrollTop);
  try {
    if (focus) return await show(focus);
  } catch (error) {
    if (!error.gone) throw error;
  }
  [focus, shown] = [null, ""];
  fill(detail, el("div", { class: "card ending" }, note("Choose an entity, or search for a record.")));
}

export const entities = { root, keys: { u: undo, "/": () => search.focus() }, open: load, changed: load };
