// The gallery. Only the rows in view exist, so it is as quick with 5,000 photos as with 50.

import { $, el, show } from "./dom.js";
import { thumbnail, verdictClass } from "./overlay.js";
import { cards, changes, isKept, pictureOf, sceneOf } from "./store.js";

const MIN_WIDTH = 270;
const CAPTION_HEIGHT = 96;
const TWINS_SHOWN = 2;

// `listed` changes with the filter only, so that a photo does not vanish under the key that judged it.
export const gallery = { listed: [], current: null };

let filter = "all";
let layout = { columns: 1, width: 0, height: 1 };
let slots = new Map();

function filters() {
  const reasons = [...new Set([...cards.values()].map((card) => card.verdict))].filter((v) => v !== "kept").sort();
  return {
    all: () => true,
    kept: isKept,
    "needs a mask": (card) => isKept(card) && !card.masks,
    dropped: (card) => !isKept(card),
    ...Object.fromEntries(reasons.map((reason) => [reason, (card) => card.verdict === reason])),
    "in decisions.csv": (card) => card.overruled,
  };
}

export function applyFilter(name = filter) {
  const tests = filters();
  filter = name in tests ? name : "all";
  const typed = $("search").value.trim().toLowerCase();
  const passes = (card) => tests[filter](card) && card.name.toLowerCase().includes(typed);
  gallery.listed = [...cards.values()].filter(passes).map((card) => card.id);
  if (!gallery.listed.includes(gallery.current)) gallery.current = gallery.listed[0] ?? null;
  Object.assign($("empty"), { hidden: gallery.listed.length > 0, textContent: "No photo fits this filter." });
  $("scroller").scrollTop = 0;
  redraw();
}

export function redraw() {
  if ($("gallery").hidden) return;
  const chips = Object.entries(filters()).map(([name, test]) => {
    const count = [...cards.values()].filter(test).length;
    const attributes = { "aria-pressed": name === filter, onclick: () => applyFilter(name) };
    return (count > 0 || name === filter) && el("button", attributes, name, el("span", {}, `${count}`));
  });
  show($("filters"), chips);
  const columns = Math.max(Math.floor($("grid").clientWidth / MIN_WIDTH), 1);
  const width = $("grid").clientWidth / columns;
  layout = { columns, width, height: Math.round(0.75 * width) + CAPTION_HEIGHT };
  $("grid").style.height = `${Math.ceil(gallery.listed.length / columns) * layout.height}px`;
  slots.forEach((node) => node.remove());
  slots = new Map();
  drawRows();
}

export function select(id) {
  gallery.current = id;
  const index = gallery.listed.indexOf(id);
  if (index < 0) return;
  const top = Math.floor(index / layout.columns) * layout.height;
  const scroller = $("scroller");
  const lowest = top + layout.height + 20 - scroller.clientHeight;
  scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), top);
  drawRows();
}

export function move(columns, rows) {
  const index = gallery.listed.indexOf(gallery.current) + columns + rows * layout.columns;
  if (gallery.listed.length) select(gallery.listed[Math.min(Math.max(index, 0), gallery.listed.length - 1)]);
}

export const open = (id) => id && (location.hash = encodeURIComponent(id));

function drawRows() {
  const { scrollTop, clientHeight } = $("scroller");
  const first = Math.max(Math.floor(scrollTop / layout.height) - 1, 0) * layout.columns;
  const end = (Math.ceil((scrollTop + clientHeight) / layout.height) + 1) * layout.columns;
  const wanted = new Map(gallery.listed.slice(first, end).map((id, n) => [id, slots.get(id) ?? slot(id, first + n)]));
  slots.forEach((node, id) => wanted.has(id) || node.remove());
  wanted.forEach((node, id) => {
    node.firstChild.setAttribute("aria-current", id === gallery.current);
    if (!node.isConnected) $("grid").append(node);
  });
  slots = wanted;
}

function slot(id, index) {
  const { columns, width, height } = layout;
  const place = { left: (index % columns) * width, top: Math.floor(index / columns) * height, width, height };
  const style = Object.fromEntries(Object.entries(place).map(([name, pixels]) => [name, `${pixels}px`]));
  return el("div", { class: "slot", style }, figure(cards.get(id)));
}

function figure(card) {
  const masks = card.masks === 1 ? "1 mask" : card.masks ? `${card.masks} masks` : isKept(card) && "no mask";
  const words = el(
    "div",
    { class: "words" },
    el("b", { title: card.name }, card.name),
    el(
      "span",
      {},
      el("span", { class: verdictClass(card) }, card.verdict),
      masks && el("span", { class: card.masks ? "" : "warn" }, ` · ${masks}`),
      card.overruled && el("span", { class: "muted" }, " · decided"),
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

$("scroller").addEventListener("scroll", drawRows);
$("search").addEventListener("input", () => applyFilter());
changes.addEventListener("photo", redraw);
window.addEventListener("resize", redraw);
