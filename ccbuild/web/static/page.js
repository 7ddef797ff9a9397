// What both pages have: keys, the filter in the address, and the truth about what is saved.

import { $, el, plural, show, toast } from "./dom.js";
import { journal, redo, resume, retry, undo, waiting } from "./history.js";
import { keepUp, server } from "./server.js";

const HISTORY_KEYS = { z: undo, "ctrl+z": undo, "shift+z": redo, "ctrl+shift+z": redo, "ctrl+y": redo };
const MAY_REPEAT = /^(arrow|page)|z$/; // a held key must not judge photos unseen

export const setting = (name) => new URLSearchParams(location.search).get(name) ?? "";

export function remember(settings) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(settings)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(null, "", url);
}

/** `keys` returns tables of actions by key. An action that returns false leaves the key to the next table. */
export function start(keys, onLoaded) {
  window.addEventListener("keydown", (event) => dealKey(event, [...keys(), HISTORY_KEYS]));
  const loaded = ({ detail: { title } }) => {
    $("title").textContent = title;
    document.title = `${title} · ccbuild review`;
    resume();
    onLoaded();
    showSaving();
  };
  server.addEventListener("state", loaded, { once: true });
  keepUp(retry);
}

function dealKey(event, tables) {
  const key = event.key.toLowerCase();
  if ($("dialog").open || event.altKey) return;
  if (event.target.matches("input, select")) return void (["enter", "escape"].includes(key) && event.target.blur());
  if (["enter", " "].includes(key) && event.target.matches("button, a")) return;
  const name = `${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${event.shiftKey && key === "z" ? "shift+" : ""}${key}`;
  if (event.repeat && !MAY_REPEAT.test(name)) return;
  if (tables.some((table) => Object.hasOwn(table, name) && table[name]() !== false)) event.preventDefault();
}

function showSaving() {
  const unsaved = journal.queued ? waiting().filter((step) => step.waiting !== "Saving…") : waiting();
  const fault = server.fault ?? unsaved[0]?.waiting;
  const labels = unsaved.slice(-3).map((step) => step.label).join("; ");
  const kept = unsaved.length > 0 && ` Not saved yet, and kept until it can be: ${labels}${unsaved.length > 3 ? "; …" : "."}`;
  const text = fault ? fault + (kept || "") : "";
  if ($("fault").textContent !== text) Object.assign($("fault"), { textContent: text, hidden: !text });
  const [draft] = Object.keys(journal.drafts);
  const [words, look] =
    (unsaved.length && [`${plural(unsaved.length, "change")} not saved.`, "bad"]) ||
    (fault && ["Changes may not be saved now.", "bad"]) ||
    (journal.queued && ["Saving…", ""]) ||
    (draft && [`The clicks on ${draft.split("/")[0]} are not saved yet.`, "warn"]) ||
    ["Every change is saved.", ""];
  Object.assign($("saved"), { textContent: words, className: look });
  $("undo").disabled = !journal.done.length;
  $("redo").disabled = !journal.undone.length;
}

server.addEventListener("state", ({ detail: { notes } }) => {
  if ($("notes").textContent !== notes.join("")) show($("notes"), notes.map((note) => el("p", { class: "note" }, note)));
});
for (const type of ["state", "lost"]) server.addEventListener(type, showSaving);
for (const type of ["queued", "change"]) journal.addEventListener(type, showSaving);
$("undo").addEventListener("click", undo);
$("redo").addEventListener("click", redo);

// A button that kept the focus after a mouse click would take the next Enter or Space.
window.addEventListener("click", (event) => event.detail && document.activeElement.closest("button, a")?.blur());
window.addEventListener("beforeunload", (event) => {
  if (journal.queued || waiting().length || Object.keys(journal.drafts).length) event.preventDefault();
});
window.addEventListener("unhandledrejection", (event) => toast(event.reason.message, true));
