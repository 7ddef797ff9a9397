// The one way in which anything is changed, and so the one history.
//
// A step is { label, place, change }. A change has a `request` { url, body } for the server, a `draft`
// [key, value] for clicks that are not saved yet, or both. Applying it gives the change that takes it back,
// so undo and redo are one move. A step that cannot be saved now is `waiting`, and is sent until it is.
// All of this is plain data, which outlasts a reload of the page and a restart of the server.

import { toast } from "./dom.js";
import { call, server, sync } from "./server.js";

const STEPS_KEPT = 1000;

// Its "change" event follows every step; "visit" carries a step that has been undone or redone.
export const journal = Object.assign(new EventTarget(), { done: [], undone: [], drafts: {}, queued: 0 });

export const waiting = () => journal.done.filter((step) => step.waiting);

let queue = Promise.resolve();

/** `step` may be a function, which is called in its turn. Resolve to whether the step is saved. */
export const perform = (step) =>
  inTurn(async () => {
    if (typeof step === "function" && !(step = step())) return false;
    const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
    const outdates = (old) => step.change.draft && old.change.draft?.[0] === step.change.draft[0];
    const repeats = (old) => old === journal.done.at(-1) && same(old.change, step.change);
    journal.done = journal.done.filter((old) => !old.waiting || !(outdates(old) || repeats(old)));
    journal.done.push(Object.assign(step, { waiting: "Saving…" }));
    const failure = await flush();
    if (journal.done.includes(step)) journal.undone = [];
    else if (failure) return false;
    return !step.waiting;
  });

export const retry = () => waiting().length && !journal.queued && inTurn(flush);
export const undo = () => inTurn(() => travel(journal.done, journal.undone, "undo", "Undone"));
export const redo = () => inTurn(() => travel(journal.undone, journal.done, "redo", "Redone"));

/** Forget the last step, if it left this draft: a click that turned out to mean nothing. */
export const retract = (key, value) =>
  inTurn(() => {
    const { draft, request } = journal.done.at(-1)?.change ?? {};
    return !request && draft?.[0] === key && journal.drafts[key] === value && apply(journal.done.pop().change);
  });

export function resume() {
  Object.assign(journal, JSON.parse(sessionStorage.getItem(server.folder)));
}

/** Apply the waiting steps in order. One that changes nothing, or is refused for good, leaves the history. */
async function flush() {
  let refusal = null;
  for (const step of waiting()) {
    try {
      Object.assign(step, { change: await apply(step.change), waiting: null });
    } catch (error) {
      if (error.isFinal) toast(`Not saved: ${step.label}. ${(refusal = error).message}`, true);
      Object.assign(step, error.isFinal ? { change: null } : { waiting: error.message });
    }
  }
  journal.done = journal.done.filter((step) => step.change).slice(-STEPS_KEPT);
  return refusal;
}

async function travel(from, to, verb, past) {
  const step = from.at(-1);
  if (!step) return toast(`There is nothing to ${verb}.`);
  try {
    const change = step.waiting ? step.change : ((await apply(step.change)) ?? {});
    to.push({ ...from.pop(), change, waiting: null });
  } catch (error) {
    if (error.isFinal) from.pop(); // or it would bar the way to every earlier step
    return toast(`Could not ${verb}: ${step.label}. ${error.message}`, true);
  }
  toast(`${past}: ${step.label}.`);
  journal.dispatchEvent(new CustomEvent("visit", { detail: step }));
}

async function apply({ request, draft }) {
  const back = request && (await call(request.url, request.body)).undo;
  if (request) await sync();
  if (!draft) return back ? { request: back } : null;
  const [key, value] = draft;
  const before = journal.drafts[key] ?? null;
  if (value) journal.drafts[key] = value;
  else delete journal.drafts[key];
  return { request: back, draft: [key, before] };
}

/** Quick keys must take effect in the order in which they were pressed. */
function inTurn(task) {
  journal.queued += 1;
  journal.dispatchEvent(new Event("queued"));
  const result = queue.then(task).finally(() => {
    journal.queued -= 1;
    journal.dispatchEvent(new Event("change"));
    const { done, undone, drafts } = journal;
    sessionStorage.setItem(server.folder, JSON.stringify({ done, undone, drafts }));
  });
  queue = result.catch(() => {});
  return result;
}
