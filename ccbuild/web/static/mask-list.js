// The open photo's saved masks: choosing one, deleting one, and asking for another proposal.

import { ask, button, el, toast } from "./dom.js";
import { perform } from "./history.js";
import { changeMasks, masksOf, stepOn } from "./store.js";

const PROPOSED = "model-labelled";

export const shortName = (mask) => mask.name.split("/").at(-1);

/** Someone else's mask is touched only after a yes. */
export const mayTouch = async (mask, verb) =>
  Boolean(mask.labelling) ||
  (await ask(`${mask.name} was not made by ccbuild, or has been edited since. ${verb} it?`, "Cancel", verb)) === verb;

export function maskList(editor, edit) {
  let name = null; // of the chosen mask
  let seen = new Map(); // a deleted mask keeps its row, so that no other slides under the pointer
  let proposing = null; // the photo's ID

  const masks = () => masksOf(editor.card);
  const chosen = () => masks().find((mask) => mask.name === name) ?? masks()[0];

  function choose(mask) {
    name = mask?.name ?? name;
    editor.redraw();
  }

  const chooseBeside = (steps) => () =>
    choose(masks().at((masks().findIndex((mask) => mask.name === chosen().name) + steps) % masks().length));

  async function remove(mask) {
    const { id } = editor.card;
    if (mask?.is_file === false) return toast(`${mask.name} is part of an annotation file, which stays as it is.`);
    if (!mask || !(await mayTouch(mask, "Delete"))) return;
    if (await changeMasks(id, `delete ${shortName(mask)} of`, [mask], { content: null }, !mask.labelling)) {
      const next = mask.labelling === PROPOSED ? " It will not be proposed again; N proposes the next best." : "";
      toast(`Deleted ${shortName(mask)}.${next}`);
    }
  }

  async function propose() {
    if (proposing) return;
    const { id, masks: before } = editor.card;
    proposing = id;
    editor.redraw();
    await perform(stepOn(id, "propose another mask for", { action: "propose", body: {}, tool: "mask" }));
    proposing = null;
    if (editor.card?.id === id) choose(masks().find((mask) => !before.some((old) => old.name === mask.name)));
  }

  function row(mask, number) {
    const state = !number ? "deleted" : mask.accepted ? "accepted" : "unchecked";
    const words = el(
      "div",
      {},
      el("b", {}, shortName(mask)),
      el("span", { class: "muted line" }, el("span", { class: state }, state), ` · ${mask.labelling ?? "not ccbuild's"}`),
      mask.warning && el("span", { class: "warn" }, mask.warning),
    );
    const actions = [
      mask.editable && button("Edit", null, () => edit(mask), { id: `edit-${mask.name}` }),
      mask.is_file && button("Delete", null, () => remove(mask), { id: `delete-${mask.name}` }),
    ];
    const attributes = { class: `mask ${number ? "" : "gone"}`, "aria-current": mask.name === chosen()?.name };
    const onclick = (event) => number && !event.target.closest("button") && choose(mask);
    return el("div", { ...attributes, onclick }, el("kbd", {}, `${number}`), words, actions);
  }

  function rows() {
    const names = masks().map((mask) => seen.set(mask.name, mask) && mask.name);
    const inOrder = [...seen.values()].sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
    return [
      el("h2", {}, inOrder.length ? "Saved masks" : "No mask is saved yet."),
      inOrder.map((mask) => row(mask, names.indexOf(mask.name) + 1)),
    ];
  }

  const numbers = Array.from({ length: 9 }, (_, n) => [n + 1, () => choose(masks()[n])]);
  const keys = {
    ...Object.fromEntries(numbers),
    arrowdown: chooseBeside(1),
    arrowup: chooseBeside(-1),
    e: () => chosen() && edit(chosen()),
    delete: () => remove(chosen()),
    backspace: () => remove(chosen()),
    n: propose,
  };

  const reset = () => ([name, seen] = [null, new Map()]);
  return { masks, chosen, choose, rows, keys, reset, isProposing: () => proposing === editor.card.id };
}
