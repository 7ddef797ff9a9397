// A WORK's page: follow the address, and deal out the keys.

import { $, toast } from "./dom.js";
import { currentTool, editor, followCards, open, showPhoto, step, tools, useTool } from "./editor.js";
import { drawRows, move, redraw, select } from "./gallery.js";
import { journal } from "./history.js";
import { applyFilter, hold, listing, nextUnchecked, relist } from "./listing.js";
import { start } from "./page.js";
import { zoomTo } from "./stage.js";
import { acceptMasks, cards, changes, judge } from "./store.js";

const accepting = new Set(); // photos whose acceptance is on its way

const route = () => open(decodeURIComponent(location.hash.slice(1)));

/** The photo that the keys act on. */
function subject() {
  if (editor.card) return editor.card;
  drawRows(); // the wheel may have moved since the last frame
  if (listing.current) hold(listing.current);
  return cards.get(listing.current);
}

const verdict = (keep) => () => subject() && judge(subject().id, keep);

/** The next photo is shown at once, and the acceptance is saved behind it. */
async function accept() {
  if (tools.mask.isUnsaved() && !(await tools.mask.save())) return;
  const card = subject();
  if (!card) return;
  const [next] = nextUnchecked(1, accepting);
  if (!card.masks.length) toast(`${card.name} has no mask to accept.`);
  else {
    accepting.add(card.id);
    acceptMasks(card).finally(() => accepting.delete(card.id));
    if (!next) toast("No other photo in this list is unchecked.");
  }
  if (next) (editor.card ? showPhoto : select)(next);
}

const everywhere = { y: accept, k: verdict(true), d: verdict(false), a: verdict(null) };
const inGallery = {
  arrowleft: () => move(-1, 0),
  arrowright: () => move(1, 0),
  arrowup: () => move(0, -1),
  arrowdown: () => move(0, 1),
  pageup: () => move(0, -3),
  pagedown: () => move(0, 3),
  home: () => move(-Infinity, 0),
  end: () => move(Infinity, 0),
  enter: () => open(subject()?.id),
  "/": () => $("search").focus(),
};
const inEditor = {
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  escape: () => open(null),
  m: () => useTool("mask"),
  c: () => useTool("chart"),
  x: () => useTool("crop"),
  0: () => zoomTo(),
};

const { k: keep, d: drop, a: automatic } = everywhere;
const { escape: back, arrowleft: previous, arrowright: next } = inEditor;
for (const [id, action] of Object.entries({ back, previous, next, accept, keep, drop, automatic })) {
  $(id).addEventListener("click", () => action());
}
for (const tab of document.querySelectorAll("[data-tool]")) {
  tab.addEventListener("click", () => useTool(tab.dataset.tool));
}

changes.addEventListener("cards", () => {
  relist();
  redraw();
  followCards();
});

editor.addEventListener("closed", () => {
  applyFilter();
  const { current } = listing;
  redraw();
  select(current);
});

// Show what has been undone or redone, wherever that was.
journal.addEventListener("visit", ({ detail: { place, change } }) => {
  if (!cards.has(place.id)) return;
  hold(place.id);
  relist();
  if (!editor.card && !change.draft) return redraw(), select(place.id);
  showPhoto(place.id);
  if (place.tool && tools[place.tool] !== currentTool()) useTool(place.tool);
});

window.addEventListener("popstate", route);
start(() => (editor.card ? [currentTool()?.keys ?? {}, inEditor, everywhere] : [inGallery, everywhere]), route);
