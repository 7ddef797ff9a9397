// A WORK's photos as the server last described them, and the steps that change them.

import { plural } from "./dom.js";
import { perform } from "./history.js";
import { call, server } from "./server.js";

const LOADS_AT_ONCE = 2; // of the browser's six connections, so that saving never waits for one
const DETAILS_KEPT = 400;

export const cards = new Map(); // by ID, in the gallery's order
export const changes = new EventTarget(); // "cards", with the changed IDs; "details", with one ID

let scenes = new Map();
const details = new Map(); // by ID: { key, chart, masks }
const loading = new Set();
let wanted = [];

export const address = (id, action) => `/api/photos/${encodeURIComponent(id)}/${action}`;
export const pictureOf = (card, kind) => `${address(card.id, kind)}?v=${card.version}`;
export const isKept = (card) => card.verdict === "kept";
export const isUnchecked = (card) => isKept(card) && card.masks.some((mask) => !mask.accepted);
export const needsMask = (card) => isKept(card) && !card.masks.some((mask) => mask.usable);
export const isDecided = (card) => Object.keys(card.decision).length > 0;

/** The scene's other photos: the one kept in this one's place, then its duplicates, then the rest. */
export function sceneOf(card) {
  const original = (each) => each.duplicate_of ?? each.name;
  const closeness = (other) => (other.name === card.duplicate_of) + (original(other) === original(card));
  const others = scenes.get(card.scene ?? card.id).filter((id) => id !== card.id);
  return others.map((id) => cards.get(id)).sort((one, other) => closeness(other) - closeness(one));
}

export const chartOf = (card) => details.get(card.id)?.chart;

/** The card's masks, each with its outline and warning once those have come. */
export function masksOf(card) {
  const known = details.get(card.id)?.masks ?? [];
  const more = ({ name, content }) => known.find((each) => each.name === name && each.content === content);
  return card.masks.map((mask) => ({ ...more(mask), ...mask }));
}

/** Load these photos' details, in this order, in place of those that were wanted before. */
export function want(ids = wanted) {
  wanted = ids;
  const keyOf = (card) => JSON.stringify([card.version, card.crop, card.charts, card.decision.corners, card.masks.map((m) => m.name + m.content)]);
  for (const id of wanted) {
    if (loading.size >= LOADS_AT_ONCE) return;
    if (cards.has(id) && !loading.has(id) && details.get(id)?.key !== keyOf(cards.get(id))) load(id, keyOf(cards.get(id)));
  }
}

async function load(id, key) {
  loading.add(id);
  const answer = await call(address(id, "details")).catch((error) => error.isFinal && { masks: [] });
  loading.delete(id);
  if (!answer) return; // asked for again when the server is back
  details.delete(id);
  details.set(id, { ...answer, key });
  if (details.size > DETAILS_KEPT) details.delete(details.keys().next().value);
  changes.dispatchEvent(new CustomEvent("details", { detail: id }));
  want();
}

/** Return a step for the history. `tool` is where it can be seen, if the card does not show it. */
export const stepOn = (id, verb, { action, body, draft, tool }) => ({
  label: `${verb} ${cards.get(id).name}`,
  place: { id, tool },
  change: { request: action && { url: address(id, action), body }, draft },
});

export function judge(id, keep) {
  const verb = keep === null ? "restore the automatic verdict of" : keep ? "keep" : "drop";
  return perform(stepOn(id, verb, { action: "decide", body: { keep } }));
}

/** Each mask is named with the content that the page shows, so that one changed meanwhile is left alone. */
export function changeMasks(id, verb, masks, to, consent = false) {
  const each = masks.map(({ name, content }) => ({ from: { name, content }, to: { name, content, ...to } }));
  return perform(stepOn(id, verb, { action: "masks", body: { changes: each, consent }, tool: "mask" }));
}

export const acceptMasks = ({ id, masks }) =>
  changeMasks(id, `accept ${plural(masks.length, "mask")} of`, masks, { accepted: true });

server.addEventListener("state", ({ detail: { photos, whole } }) => {
  if (whole) {
    cards.clear();
    scenes = new Map();
  }
  for (const card of photos) {
    cards.set(card.id, card);
    const scene = card.scene ?? card.id;
    if (whole) scenes.set(scene, scenes.get(scene) ?? []).get(scene).push(card.id);
  }
  if (photos.length) changes.dispatchEvent(new CustomEvent("cards", { detail: new Set(photos.map((card) => card.id)) }));
  want();
});
