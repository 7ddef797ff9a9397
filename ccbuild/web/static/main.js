// Start the page, follow the address, and deal out the keys.

import { $, el, show, toast } from "./dom.js";
import { currentTool, isUnsaved, mayLeave, showPhoto, step, useTool } from "./editor.js";
import { applyFilter, gallery, move, open, redraw, select } from "./gallery.js";
import { zoomTo } from "./stage.js";
import { cards, decide, loadGallery, undoDecision } from "./store.js";

let shown = ""; // the open photo's ID, or "" in the gallery

async function route() {
  const wanted = decodeURIComponent(location.hash.slice(1));
  if (wanted === shown) return;
  if (!(await mayLeave().catch((error) => toast(error.message, true)))) return void open(shown);
  shown = cards.has(wanted) ? wanted : "";
  $("gallery").hidden = Boolean(shown);
  $("editor").hidden = !shown;
  showPhoto(shown);
  if (shown) return;
  redraw();
  select(gallery.current);
}

const judge = (keep) => () => (shown || gallery.current) && decide(shown || gallery.current, { keep });
const leave = () => (location.hash = "");

const everywhere = { k: judge(true), d: judge(false), a: judge(null), z: undoDecision };
const inGallery = {
  arrowleft: () => move(-1, 0),
  arrowright: () => move(1, 0),
  arrowup: () => move(0, -1),
  arrowdown: () => move(0, 1),
  pageup: () => move(0, -3),
  pagedown: () => move(0, 3),
  home: () => move(-Infinity, 0),
  end: () => move(Infinity, 0),
  enter: () => open(gallery.current),
  "/": () => $("search").focus(),
};
const inEditor = {
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  escape: leave,
  m: () => useTool("mask"),
  c: () => useTool("chart"),
  x: () => useTool("crop"),
  0: () => zoomTo(),
};

window.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if ($("dialog").open || event.altKey) return;
  if (event.target === $("search")) return void (["enter", "escape"].includes(key) && event.target.blur());
  if ((event.ctrlKey || event.metaKey) && !["z", "s"].includes(key)) return;
  if (key === "enter" && event.target.matches("button, a")) return;
  const tables = shown ? [currentTool()?.keys ?? {}, inEditor, everywhere] : [inGallery, everywhere];
  if (tables.some((keys) => Object.hasOwn(keys, key) && keys[key]() !== false)) event.preventDefault();
});

// A button that kept the focus after a mouse click would take the next Enter or Space.
window.addEventListener("click", (event) => event.detail && event.target.closest("button, a")?.blur());
window.addEventListener("hashchange", route);
window.addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());
window.addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  toast(event.reason.message, true);
});

const { k: keep, d: drop, a: automatic } = everywhere;
const buttons = { back: leave, previous: inEditor.arrowleft, next: inEditor.arrowright, keep, drop, automatic };
for (const [id, action] of Object.entries(buttons)) $(id).addEventListener("click", () => action());
for (const tab of document.querySelectorAll("[data-tool]")) {
  tab.addEventListener("click", () => useTool(tab.dataset.tool));
}

loadGallery().then(({ title, notes }) => {
  $("title").textContent = title;
  document.title = `${title} · ccbuild review`;
  show($("notes"), notes.map((note) => el("p", { class: "note" }, note)));
  applyFilter();
  route();
});
