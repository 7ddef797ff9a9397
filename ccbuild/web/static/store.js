// The photos as the server last described them, and every request that changes them.

import { ask, toast } from "./dom.js";

export const cards = new Map(); // by ID
export const changes = new EventTarget(); // "photo", with a photo's details, after each answer

const scenes = new Map();
const undoable = [];
let queue = Promise.resolve();

export const address = (id, action) => `/api/photos/${encodeURIComponent(id)}/${action}`;
export const pictureOf = (card, kind) => `${address(card.id, kind)}?v=${card.version}`;
export const isKept = (card) => card.verdict === "kept";

/** The scene's other photos: the one kept in this one's place, then its duplicates, then the rest. */
export function sceneOf(card) {
  const original = (each) => each.duplicate_of ?? each.name;
  const closeness = (other) => (other.name === card.duplicate_of) + (original(other) === original(card));
  const others = scenes.get(card.scene).filter((id) => id !== card.id);
  return others.map((id) => cards.get(id)).sort((one, other) => closeness(other) - closeness(one));
}

export async function call(url, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, body && post).catch(() => {
    throw new Error("ccbuild review has stopped, so nothing can be saved. Start it again.");
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export async function loadGallery() {
  const gallery = await call("/api/photos");
  for (const card of gallery.photos) {
    cards.set(card.id, card);
    if (!scenes.has(card.scene)) scenes.set(card.scene, []);
    scenes.get(card.scene).push(card.id);
  }
  return gallery;
}

export const loadDetails = (id) => inTurn(() => exchange(id, "details"));

/** Set a photo's keep, corners or crop; null takes one back. */
export const decide = (id, fields) =>
  inTurn(async () => {
    const { before } = await exchange(id, "decide", fields);
    undoable.push([id, before]);
  });

export const undoDecision = () =>
  inTurn(async () => {
    if (!undoable.length) return toast("Nothing to undo.");
    const [id, before] = undoable.pop();
    await exchange(id, "decide", before);
    toast(`Undid the last decision on ${cards.get(id).name}.`);
  });

/** Save or delete a mask. Someone else's is touched only after a yes; a no resolves to null. */
export const changeMask = (id, action, body, verb) =>
  inTurn(async () => {
    try {
      return await exchange(id, action, body);
    } catch (error) {
      if (error.status !== 409) throw error;
      const answer = await ask(`${error.message} ${verb} it? This cannot be undone.`, "Cancel", verb);
      return answer === verb ? exchange(id, action, { ...body, consent: true }) : null;
    }
  });

async function exchange(id, action, body) {
  const details = await call(address(id, action), body);
  for (const card of details.scene) cards.set(card.id, card);
  changes.dispatchEvent(new CustomEvent("photo", { detail: details }));
  return details;
}

/** Quick keys must reach the files in the order in which they were pressed. */
function inTurn(task) {
  const result = queue.then(task);
  queue = result.catch(() => {});
  return result;
}
