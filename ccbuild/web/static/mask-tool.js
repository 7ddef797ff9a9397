// Click an object into a mask, or correct a saved one.
//
// The clicks are a sketch: `clicks`, `box` and `reading` point to a new object, or `base` names a saved mask,
// and `parts` are added to either or taken away. It is a draft in the history until it is saved.

import { maskClass } from "./card.js";
import { ask, button, el, svg, toast } from "./dom.js";
import { journal, perform, retract, waiting } from "./history.js";
import { maskList, mayTouch, shortName } from "./mask-list.js";
import { chartGrid, covers, cropMarks, rectangle, shape } from "./overlay.js";
import { call } from "./server.js";
import { inside, unit } from "./stage.js";
import { address, isKept, stepOn } from "./store.js";
import { showStrip } from "./strip.js";

const REST_MILLISECONDS = 400; // SAM leaves alone a photo that is only flicked past
const SMALLEST_BOX = 20; // screen pixels across; a shorter drag is a click that slipped

export function maskTool(editor) {
  const list = maskList(editor, edit);
  let editing = null; // the name of the saved mask that a first click will correct
  let asked = {}; // the last sketch whose outline was asked for, and the promised `answer`
  let outline = null;
  let dragged = null; // a box being drawn
  let sam = {}; // why a click would wait (delay), and why there is no SAM (hindrance)
  let timer;

  const keyOf = (id) => `${id}/mask`;
  const draft = (id = editor.card?.id) => journal.drafts[keyOf(id)];
  const isOnItsWay = () => waiting().some((step) => step.change.draft?.[0] === keyOf(editor.card.id));
  const isUnsaved = () => Boolean(draft()) && !isOnItsWay();
  const named = (name) => list.masks().find((mask) => mask.name === name);
  const baseOf = (mask) => mask && { name: mask.name, content: mask.content };
  const blank = () => ({ clicks: [], box: null, reading: 0, base: baseOf(named(editing)), parts: [] });
  const sketch = () => draft() ?? blank();
  const isBegun = () => Boolean(draft() || named(editing));
  const hasReadings = () => sketch().clicks.length === 1 && !sketch().box && !sketch().parts.length;
  const shares = (point) => inside(point).map((value, axis) => value / editor.card.size[axis]);
  const maskAt = (point) => list.masks().findLast((mask) => mask.outline && covers(mask.outline, shares(point)));

  function reset() {
    [editing, asked, outline, dragged, sam] = [null, {}, null, null, { hindrance: sam.hindrance }];
    list.reset();
    clearTimeout(timer);
    showStrip(null);
  }

  function begin() {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const { id } = editor.card;
      const answer = await call(address(id, "prepare"), { next: editor.ahead() }).catch(() => ({}));
      if (editor.card?.id !== id) return;
      const isNews = answer.delay !== sam.delay || answer.hindrance !== sam.hindrance;
      sam = answer;
      if (isNews) editor.redraw();
      if (sam.delay) begin();
    }, REST_MILLISECONDS);
  }

  function update() {
    const { id } = editor.card;
    const chosen = list.chosen();
    showStrip(id, isBegun() ? sketch() : chosen?.outline && { base: baseOf(chosen) });
    if (asked.sketch === draft()) return;
    const mine = (asked = { sketch: draft() });
    if (!mine.sketch) return void (outline = null);
    mine.answer = call(address(id, "outline"), mine.sketch).then(
      (answer) => {
        if (asked === mine) (outline = answer), editor.redraw();
        return answer;
      },
      (error) => {
        if (error.isFinal) toast(error.message, true);
        else setTimeout(() => asked === mine && ((asked = {}), editor.redraw()), 1000);
        return { isRefused: error.isFinal };
      },
    );
  }

  /** `change` gets the sketch as it is in the step's turn, so a click made while saving starts a new mask. */
  async function extend(verb, change) {
    const [{ id }, first] = [editor.card, blank()];
    let next;
    await perform(() => {
      const now = draft(id) ?? first;
      next = { ...now, ...change(now) };
      return stepOn(id, verb, { draft: [keyOf(id), next], tool: "mask" });
    });
    if (asked.sketch === next && (await asked.answer).isRefused) retract(keyOf(id), next);
  }

  function click(point, adds) {
    const under = !isBegun() && maskAt(point);
    if (under && adds) return list.choose(under);
    if (under) edit(under);
    if (!adds && !isBegun()) return void (under || toast("Click an object first, then take parts away."));
    const mark = [...shares(point), Number(adds)];
    extend("a click on", (now) => (now.base || now.parts.length ? { parts: [...now.parts, mark] } : { clicks: [...now.clicks, mark] }));
  }

  function box(corners, adds) {
    if (!adds && !isBegun() && list.chosen()) edit(list.chosen());
    if (!adds && !isBegun()) return;
    const isFirst = (now) => !now.base && !now.box && !now.clicks.length;
    extend("a box on", (now) => (isFirst(now) ? { box: corners } : { parts: [...now.parts, [...corners, Number(adds)]] }));
  }

  function press(start, event) {
    const adds = !(event.button === 2 || event.shiftKey || event.altKey);
    const drag = (corners) => ((dragged = corners), editor.redrawMarks());
    return {
      move: (point) => drag([...shares(start), ...shares(point)]),
      cancel: () => drag(null),
      end(point) {
        drag(null);
        const [across, down] = [0, 1].map((axis) => Math.abs(point[axis] - start[axis]) / unit());
        if (Math.hypot(across, down) >= SMALLEST_BOX) box([...shares(start), ...shares(point)], adds);
        else if (String(inside(start)) === String(start)) click(start, adds);
      },
    };
  }

  /** Resolve to whether the sketch is saved, or kept to be. */
  async function save() {
    const { id, masks: before } = editor.card;
    await perform(() => null); // a click just before has its turn first
    const sent = draft(id);
    if (!sent || editor.card?.id !== id) return true;
    update();
    const { warning, isRefused } = await asked.answer;
    const question = `make-composites would not use this mask. ${warning}`;
    if (isRefused || (warning && (await ask(question, "Cancel", "Save anyway")) !== "Save anyway")) return false;
    const base = named(sent.base?.name);
    if (base && !(await mayTouch(base, "Overwrite"))) return false;
    const change = { action: "save", body: { ...sent, consent: !base?.labelling }, draft: [keyOf(id), null], tool: "mask" };
    editing = null;
    await perform(() => draft(id) === sent && stepOn(id, "save a mask of", change));
    if (editor.card?.id !== id) return true;
    list.choose(base ?? list.masks().find((mask) => !before.some((old) => old.name === mask.name)));
    return draft(id) !== sent || !isUnsaved();
  }

  function discard() {
    const { id } = editor.card;
    if (!isBegun()) return false;
    editing = null;
    return perform(() => draft(id) && stepOn(id, "discard the clicks on", { draft: [keyOf(id), null], tool: "mask" }));
  }

  async function settle() {
    const answer = await ask("The mask that you are making is not saved.", "Save", "Discard", "Cancel");
    return answer === "Save" ? save() : answer === "Discard" && discard();
  }

  async function edit(mask) {
    if (!mask.editable) return toast(`Only a PNG of one object can be edited here, which ${shortName(mask)} is not.`);
    if (draft() && !(await settle())) return;
    editing = mask.name;
    list.choose(mask);
  }

  function marks() {
    const { size, crop, charts } = editor.card;
    const { clicks, box: first, base, parts } = sketch();
    const inPixels = (corners) => corners.slice(0, 4).map((share, n) => share * size[n % 2]);
    const frame = ([x0, y0, x1, y1]) => svg("path", { class: "box", d: rectangle([x0, y0, x1 - x0, y1 - y0]) });
    const dot = ([x, y, adds]) =>
      svg("circle", { class: adds ? "click inside" : "click", cx: x * size[0], cy: y * size[1], r: 6 * unit() });
    const saved = list.masks().filter((mask) => mask.outline && mask.name !== base?.name);
    const stands = (mask) => saved.length > 1 && !isBegun() && mask.name === list.chosen().name;
    const drawn = outline ?? named(base?.name)?.outline;
    return [
      cropMarks(size, crop),
      charts.map(chartGrid),
      saved.map((mask) => shape(size, mask.outline, `${maskClass(mask)} ${stands(mask) ? "chosen" : ""}`)),
      drawn && shape(size, drawn, "draft"),
      [first, dragged, ...parts.filter((part) => part.length === 5)].filter(Boolean).map(inPixels).map(frame),
      [...clicks, ...parts.filter((part) => part.length === 3)].map(dot),
    ];
  }

  function panel() {
    const start = sam.hindrance ? "Drag a box round an object." : "Click an object, or drag a box round it.";
    const advice = isBegun() ? "Click or drag a box to add a part. Hold Shift to take one away." : start;
    return [
      list.rows(),
      el("p", {}, sketch().base && `Editing ${shortName(sketch().base)}. `, advice),
      outline?.warning && el("p", { class: "note", id: "unusable" }, `This mask would not be used. ${outline.warning}`),
      el(
        "div",
        { class: "choices" },
        button("Save", "Enter", save, { id: "save", class: "primary", disabled: !draft() }),
        button("Discard", "Esc", discard, { id: "discard", disabled: !isBegun() }),
        hasReadings() && button("Larger or smaller part", "R", keys.r, { id: "reading" }),
        !isBegun() && !sam.hindrance && button("Propose the next best", "N", keys.n, { id: "propose" }),
      ),
      !isKept(editor.card) && el("p", { class: "warn" }, "Masks of a dropped photo are not used."),
      sam.hindrance && el("p", { class: "note", id: "hindrance" }, "Boxes work, with GrabCut. ", sam.hindrance),
    ];
  }

  const keys = {
    ...list.keys,
    enter: save,
    s: save,
    "ctrl+s": save,
    escape: discard,
    r: () => hasReadings() && extend("another reading of the click on", (now) => ({ reading: now.reading + 1 })),
  };

  const notice = () => (list.isProposing() ? "SAM is looking for another object." : draft() && sam.delay);
  const hover = (point) => (!isBegun() && maskAt(point) ? "pointer" : "");
  return { marks, panel, press, hover, keys, notice, reset, begin, update, save, settle, isUnsaved };
}
