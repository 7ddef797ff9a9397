// Click an object into a mask, or correct a saved one.

import { $, ask, button, el, svg, toast } from "./dom.js";
import { chartGrid, cropMarks, rectangle } from "./overlay.js";
import { inside, unit } from "./stage.js";
import { address, call, changeMask, isKept } from "./store.js";
import { clearStrip, showStrip } from "./strip.js";

const PHOTOS_AHEAD = 3;
const POLL_MILLISECONDS = 250;

export function maskTool(editor) {
  let steps = []; // each a whole sketch, { clicks, box, base, reading }, so that undo is a pop
  let draft = null; // the last sketch's outline
  let dragged = null; // a box being drawn
  let chosen = null; // the saved mask that the strip shows
  let hindrance = null; // why there is no SAM
  let poll;

  const sketch = () => steps.at(-1) ?? { clicks: [], box: null, base: null, reading: 0 };
  const isUnsaved = () => Boolean(sketch().clicks.length || sketch().box);
  const hasReadings = () => sketch().clicks.length === 1 && !sketch().box && !sketch().base;
  const shares = (point) => inside(point).map((value, axis) => value / editor.card.size[axis]);

  function reset() {
    [steps, draft, dragged, chosen] = [[], null, null, null];
    clearTimeout(poll);
    $("status").hidden = true;
    clearStrip();
  }

  async function prepare() {
    const { id } = editor.card;
    const answer = await call(address(id, "prepare"), { next: editor.following(PHOTOS_AHEAD) });
    if (editor.card?.id !== id) return;
    Object.assign($("status"), { hidden: !answer.delay, textContent: `${answer.delay} You can click already.` });
    clearTimeout(poll);
    if (answer.delay) poll = setTimeout(prepare, POLL_MILLISECONDS);
    if (hindrance !== answer.hindrance) {
      hindrance = answer.hindrance;
      editor.redraw();
    }
  }

  async function setSteps(next) {
    steps = next;
    const asked = steps.at(-1);
    if (!asked) draft = null;
    editor.redraw();
    if (!asked) return changed();
    try {
      const outline = await call(address(editor.card.id, "outline"), asked);
      if (asked !== steps.at(-1)) return;
      draft = outline;
      editor.redrawMarks();
      changed();
    } catch (error) {
      if (asked === steps.at(-1)) setSteps(steps.slice(0, -1));
      throw error;
    }
  }

  const extend = (more) => setSteps([...steps, { ...sketch(), ...more }]);

  function changed() {
    const usable = editor.details?.masks.filter((mask) => mask.outline) ?? [];
    if (!usable.some((mask) => mask.name === chosen)) chosen = usable[0]?.name ?? null;
    if (steps.length || chosen) showStrip(editor.card.id, steps.at(-1) ?? { base: chosen });
    else clearStrip();
  }

  function press(start, event) {
    const removes = event.button === 2 || event.shiftKey || event.altKey;
    return {
      move(point) {
        dragged = [...shares(start), ...shares(point)];
        editor.redrawMarks();
      },
      end(point, wasDragged) {
        const box = dragged;
        dragged = null;
        if (wasDragged) return extend({ box });
        if (String(inside(point)) !== String(point)) return;
        if (removes && !steps.length) return toast("Click an object first, then take parts away.");
        extend({ clicks: [...sketch().clicks, [...shares(point), removes ? 0 : 1]] });
      },
    };
  }

  /** Resolve to whether the sketch was saved. A click made meanwhile starts the next object. */
  async function save() {
    if (!isUnsaved()) return true;
    const [{ id }, sent] = [editor.card, steps];
    let answer = null;
    steps = [];
    try {
      answer = await changeMask(id, "save", sent.at(-1), "Overwrite");
      if (answer) toast(`Saved ${answer.saved}.`);
    } finally {
      if (editor.card?.id === id && !steps.length) {
        chosen = answer?.saved ?? chosen;
        setSteps(answer ? [] : sent);
      }
    }
    return Boolean(answer);
  }

  async function settle() {
    if (!isUnsaved()) return true;
    const answer = await ask("The mask that you are making is not saved.", "Save", "Discard", "Cancel");
    return answer === "Save" ? save() : answer === "Discard";
  }

  async function edit(mask) {
    if (await settle()) setSteps([{ clicks: [], box: null, base: mask.name, reading: 0 }]);
  }

  async function remove(mask) {
    if (!(await changeMask(editor.card.id, "delete", { name: mask.name }, "Delete"))) return;
    toast(`Deleted ${mask.name}.`);
    if (sketch().base === mask.name) setSteps([]);
  }

  function shape(outline, className) {
    const scale = editor.card.size.map((side, axis) => side / outline.size[axis]);
    return svg("path", { class: className, d: outline.path, transform: `scale(${scale}) translate(.5 .5)` });
  }

  function marks() {
    const { size, crop, charts } = editor.card;
    const { clicks, base } = sketch();
    const box = (dragged ?? sketch().box)?.map((share, n) => share * size[n % 2]);
    const saved = editor.details.masks.filter((mask) => mask.outline && mask.name !== base);
    const stands = (mask) => saved.length > 1 && !steps.length && mask.name === chosen;
    return [
      cropMarks(size, crop),
      charts.map(chartGrid),
      saved.map((mask) => shape(mask.outline, stands(mask) ? "saved chosen" : "saved")),
      draft && shape(draft, "draft"),
      box && svg("path", { class: "box", d: rectangle([box[0], box[1], box[2] - box[0], box[3] - box[1]]) }),
      clicks.map(([x, y, adds]) =>
        svg("circle", { class: adds ? "click inside" : "click", cx: x * size[0], cy: y * size[1], r: 6 * unit() }),
      ),
    ];
  }

  function row(mask) {
    const choose = () => {
      chosen = mask.name;
      changed();
      editor.redraw();
    };
    const words = el(
      "div",
      { onclick: choose },
      el("b", {}, mask.name.split("/").at(-1)),
      el("span", { class: "muted line" }, mask.labelling ?? "not made by ccbuild"),
      mask.warning && el("span", { class: "warn" }, mask.warning),
    );
    const editable = mask.outline && mask.name.toLowerCase().endsWith(".png");
    const actions = [editable && button("Edit", null, () => edit(mask)), button("Delete", null, () => remove(mask))];
    const isCurrent = mask.name === (steps.length ? sketch().base : chosen);
    return el("div", { class: "mask", "aria-current": isCurrent }, words, mask.own_file && actions);
  }

  function panel() {
    const { masks } = editor.details;
    const start = hindrance ? "Drag a box round an object." : "Click an object, or drag a box round it.";
    const advice = steps.length ? "Click to add a part. Shift-click or right-click to take one away." : start;
    return [
      hindrance && el("p", { class: "note", id: "hindrance" }, "Boxes work, with GrabCut. ", hindrance),
      el("p", {}, sketch().base && `Editing ${sketch().base}. `, advice),
      el(
        "div",
        { class: "choices" },
        button("Save", "Enter", save, { id: "save", class: "primary", disabled: !isUnsaved() }),
        button("Undo", "Z", keys.z, { disabled: !steps.length }),
        button("Discard", "Esc", keys.escape, { disabled: !steps.length }),
        hasReadings() && button("Larger or smaller part", "R", keys.r),
      ),
      !isKept(editor.card) && el("p", { class: "warn" }, "Masks of a dropped photo are not used."),
      el("h2", {}, masks.length ? "Saved masks" : "No mask is saved yet."),
      masks.map(row),
    ];
  }

  // A key that returns false is left to the page.
  const keys = {
    enter: save,
    s: save,
    z: () => steps.length > 0 && setSteps(steps.slice(0, -1)),
    escape: () => steps.length > 0 && setSteps([]),
    r: () => hasReadings() && extend({ reading: sketch().reading + 1 }),
  };

  return { marks, panel, press, keys, reset, begin: prepare, changed, settle, isUnsaved };
}
