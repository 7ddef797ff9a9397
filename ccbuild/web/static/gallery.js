// The gallery. Only the rows in view exist, so it is as quick with 10,000 photos as with 50.

import { maskStatus, thumbnail, verdictClass } from "./card.js";
import { $, el, show } from "./dom.js";
import { open } from "./editor.js";
import { applyFilter, counts, listing, neighbour } from "./listing.js";
import { cards, changes, isDecided, isKept, pictureOf, sceneOf, want } from "./store.js";

const MIN_WIDTH = 270;
const CAPTION_HEIGHT = 96;
const PADDING = 10;
const TWINS_SHOWN = 2;

let layout = { columns: 1, width: 0, height: 1 };
let slots = new Map();

export function redraw() {
  if ($("gallery").hidden) return;
  const chip = ([name, count]) => {
    const attributes = { id: `filter-${name}`, "aria-pressed": name === listing.filter, onclick: () => filter({ filter: name }) };
    return el("button", attributes, name, el("span", {}, `${count}`));
  };
  show($("filters"), counts().map(chip));
  Object.assign($("empty"), { hidden: listing.ids.length > 0, textContent: "No photo fits this filter." });
  const columns = Math.max(Math.floor($("grid").clientWidth / MIN_WIDTH), 1);
  const width = $("grid").clientWidth / columns;
  layout = { columns, width, height: Math.round(0.75 * width) + CAPTION_HEIGHT };
  $("grid").style.height = `${Math.ceil(listing.ids.length / columns) * layout.height}px`;
  drawRows();
}

export function select(id = listing.current) {
  const index = listing.ids.indexOf(id);
  if (index < 0) return;
  listing.current = id;
  const top = Math.floor(index / layout.columns) * layout.height;
  const scroller = $("scroller");
  const lowest = top + layout.height + 2 * PADDING - scroller.clientHeight;
  scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), top);
  drawRows();
}

export const move = (columns, rows) => select(neighbour(columns + rows * layout.columns));

function filter(settings) {
  listing.current = null;
  applyFilter(settings);
  $("scroller").scrollTop = 0;
  redraw();
}

/** The keys act on the current photo, so it follows the wheel: most of its card is always in view. */
function keepCurrentInView() {
  const [{ scrollTop, clientHeight }, { columns, height }] = [$("scroller"), layout];
  const first = Math.round(scrollTop / height);
  const last = Math.max(Math.round((scrollTop + clientHeight - PADDING) / height) - 1, first);
  const index = listing.ids.indexOf(listing.current);
  const row = Math.min(Math.max(Math.floor(index / columns), first), last);
  if (index >= 0) listing.current = listing.ids[row * columns + (index % columns)] ?? listing.ids.at(-1);
}

export function drawRows() {
  if ($("gallery").hidden) return;
  keepCurrentInView();
  const { scrollTop, clientHeight } = $("scroller");
  const first = Math.max(Math.floor(scrollTop / layout.height) - 1, 0) * layout.columns;
  const end = (Math.ceil((scrollTop + clientHeight) / layout.height) + 1) * layout.columns;
  const ids = listing.ids.slice(first, end);
  const next = new Map(ids.map((id) => [id, slots.get(id) ?? el("div", { class: "slot" }, figure(cards.get(id)))]));
  slots.forEach((node, id) => next.has(id) || node.remove());
  ids.forEach((id, n) => place(next.get(id), first + n, id === listing.current));
  slots = next;
  want([listing.current, ...ids].filter((id) => cards.get(id)?.masks.length));
}

function place(node, index, isCurrent) {
  const { columns, width, height } = layout;
  const box = { left: (index % columns) * width, top: Math.floor(index / columns) * height, width, height };
  for (const [name, pixels] of Object.entries(box)) node.style[name] = `${pixels}px`;
  node.firstChild.setAttribute("aria-current", isCurrent);
  if (!node.isConnected) $("grid").append(node);
}

function figure(card) {
  const masks = maskStatus(card);
  const words = el(
    "div",
    { class: "words" },
    el("b", { title: card.name }, card.name),
    el(
      "span",
      {},
      el("span", { class: verdictClass(card) }, card.verdict),
      masks && [" · ", masks],
      isDecided(card) && el("span", { class: "muted" }, " · decided"),
    ),
    el("span", { class: "muted", title: card.detail }, card.detail),
  );
  const attributes = { class: `card photo ${isKept(card) ? "" : "dropped"}`, onclick: () => open(card.id) };
  return el("figure", attributes, thumbnail(card), el("figcaption", {}, words, twins(card)));
}

function twins(card) {
  const found = sceneOf(card);
  const shown = found.slice(0, found.length > TWINS_SHOWN ? TWINS_SHOWN - 1 : TWINS_SHOWN);
  const pictures = shown.map((twin) =>
    el("img", { class: verdictClass(twin), src: pictureOf(twin, "preview"), alt: twin.name, title: `${twin.name}: ${twin.verdict}` }),
  );
  const more = found.length - shown.length;
  return found.length > 0 && el("div", { class: "twins" }, pictures, more > 0 && `+${more}`);
}

function renew(id) {
  if (!slots.has(id) || !cards.has(id)) return;
  show(slots.get(id), figure(cards.get(id)));
  slots.get(id).firstChild.setAttribute("aria-current", id === listing.current);
}

$("search").value = listing.typed;
$("search").addEventListener("input", () => filter({ typed: $("search").value }));
$("scroller").addEventListener("scroll", drawRows);
changes.addEventListener("cards", ({ detail: ids }) => ids.forEach(renew));
changes.addEventListener("details", ({ detail: id }) => renew(id));
window.addEventListener("resize", () => (redraw(), select()));
