// How a photo and the state of its masks look, in the gallery and beside the large picture.

import { el, plural, svg } from "./dom.js";
import { chartGrid, cropMarks, shape } from "./overlay.js";
import { isKept, masksOf, pictureOf } from "./store.js";

export const maskClass = (mask) => `saved ${!mask.usable ? "unusable" : mask.accepted ? "accepted" : "unchecked"}`;

export const maskShapes = (card) =>
  masksOf(card).map((mask) => mask.outline && shape(card.size, mask.outline, maskClass(mask)));

export function thumbnail(card) {
  const { size, crop, charts } = card;
  const layers = size && [
    el("img", { src: pictureOf(card, "preview"), alt: "" }),
    svg("svg", { viewBox: `0 0 ${size.join(" ")}` }, cropMarks(size, crop), charts.map(chartGrid), maskShapes(card)),
  ];
  return el("div", { class: "thumb" }, layers);
}

export function maskStatus(card) {
  const { masks } = card;
  const count = plural(masks.length, "mask");
  const isEdited = masks.some((mask) => mask.labelling?.endsWith("assisted"));
  if (!masks.length) return isKept(card) && el("span", { class: "warn" }, "no mask");
  if (!masks.some((mask) => mask.usable)) return el("span", { class: "bad" }, `${count}, unusable`);
  if (masks.some((mask) => !mask.accepted)) return el("span", { class: "unchecked" }, `${count}, unchecked`);
  return el("span", { class: "accepted" }, `${count}, ${isEdited ? "edited" : "accepted"}`);
}

export const verdictClass = (card) => (isKept(card) ? "good" : "bad");
