// Which photos are listed, and which of them the keys act on.

import { remember, setting } from "./page.js";
import { cards, isDecided, isKept, isUnchecked, needsMask } from "./store.js";

export const listing = { filter: setting("filter") || "all", typed: setting("find"), ids: [], current: null };

// Photos stay listed while the person works through the list, so that none vanishes under the key.
const held = new Set();

const STANDING = { all: () => true, kept: isKept, unchecked: isUnchecked, "needs a mask": needsMask };
const OTHERS = { dropped: (card) => !isKept(card), "in decisions.csv": isDecided };

const testOf = (name) => ({ ...STANDING, ...OTHERS })[name] ?? ((card) => card.verdict === name);

/** Return [name, count] for each filter that is worth showing. */
export function counts() {
  const all = [...cards.values()];
  const reasons = [...new Set(all.map((card) => card.verdict))].filter((verdict) => verdict !== "kept").sort();
  const names = new Set([...Object.keys(STANDING), "dropped", ...reasons, "in decisions.csv", listing.filter]);
  const counted = [...names].map((name) => [name, all.filter(testOf(name)).length]);
  return counted.filter(([name, count]) => count || name in STANDING || name === listing.filter);
}

export function relist() {
  const [test, typed] = [testOf(listing.filter), listing.typed.trim().toLowerCase()];
  const all = [...cards.values()];
  const passes = (card) => held.has(card.id) || (test(card) && card.name.toLowerCase().includes(typed));
  const onwards = all.slice(Math.max(all.indexOf(cards.get(listing.current)), 0));
  listing.ids = all.filter(passes).map((card) => card.id);
  listing.current = onwards.find(passes)?.id ?? listing.ids.at(-1) ?? null;
}

/** List just what passes the filter now. */
export function applyFilter(settings = {}) {
  Object.assign(listing, settings);
  remember({ filter: listing.filter !== "all" && listing.filter, find: listing.typed });
  held.clear();
  relist();
}

export function hold(id) {
  held.add(id);
  listing.current = id;
}

export function neighbour(steps) {
  return listing.ids[Math.min(Math.max(listing.ids.indexOf(listing.current) + steps, 0), listing.ids.length - 1)];
}

/** Return the next unchecked photos after the current one, going round the list. */
export function nextUnchecked(count, apartFrom = new Set()) {
  const [{ ids, current }, found] = [listing, []];
  const start = ids.indexOf(current);
  for (let step = 1; step < ids.length && found.length < count; step += 1) {
    const id = ids[(start + step) % ids.length];
    if (isUnchecked(cards.get(id)) && !apartFrom.has(id)) found.push(id);
  }
  return found;
}
