// The frame around the views: the keyboard, the state of the background work, and Finish.

import { answers } from "./answers.js";
import { audit, questions } from "./asking.js";
import { closeButton, counted, dialog, el, fill, note, showDialog } from "./dom.js";
import { entities } from "./entities.js";
import { action, call, remembered, showFailure } from "./server.js";

const POLL_MS = 500;
const VIEWS = { questions, entities, audit, answers };
const ACTIVITIES = { learning: "Learning…", writing: "Writing the result…", opening: "Opening the new result…" };

const [activity, trouble, finish] = ["#activity", "#trouble", "#finish"].map((id) => document.querySelector(id));
const tabs = document.querySelectorAll("[data-view]");
const current = remembered("view", { name: "questions" });
let version = null;
let finishing = false;

async function open(name) {
  await VIEWS[name].open();
  current.name = name;
  for (const tab of tabs) tab.ariaCurrent = tab.dataset.view === name;
  fill(document.querySelector("main"), VIEWS[name].root);
}

function showStatus(status) {
  document.querySelector("#folder").textContent = status.folder;
  const written = status.behind ? "Not yet in the result" : "Result up to date";
  fill(activity, el("b", {}, counted(status.answers, "answer")), el("span", { class: status.activity ? "working" : "" }, ACTIVITIES[status.activity] ?? written));
  trouble.textContent = status.trouble;
  trouble.hidden = !status.trouble;
  finish.disabled = status.finishing;
  if (finishing && !status.finishing) {
    finishing = false;
    if (status.written) showWritten(status.written);
    if (current.name === "audit") audit.open().catch(showFailure); // its sample is of the new result
  }
}

const showWritten = (lines) =>
  showDialog("The result is rewritten",
    [
      el("dl", {}, lines.map(([heading, text]) => [el("dt", {}, heading), el("dd", {}, text)])),
      note("Go on answering, audit the new result, or stop erflow review with Ctrl-C."),
    ],
    closeButton());

async function refresh() {
  try {
    const asked = finishing;
    const status = await call("status");
    if (asked !== finishing) return; // it is from before Finish was pressed
    showStatus(status);
    if (status.version !== version && document.body.ariaBusy !== "true") {
      version = status.version;
      await VIEWS[current.name].changed();
    }
  } catch (error) {
    showFailure(error);
  }
}

const poll = () => refresh().then(() => setTimeout(poll, POLL_MS));

for (const tab of tabs) tab.addEventListener("click", action(() => open(tab.dataset.view)));

finish.addEventListener("click", action(async () => {
  await call("finish");
  finishing = finish.disabled = true;
}));

addEventListener("keydown", (event) => {
  const taken = event.ctrlKey || event.metaKey || event.altKey || dialog.open || event.target.matches("input, select");
  const work = VIEWS[current.name].keys[event.key?.toLowerCase()];
  if (taken || !work) return;
  event.preventDefault();
  if (!event.repeat) work(); // a key that is held down answers once
});

await action(() => open(current.name))();
addEventListener("acted", refresh);
poll();
