// Fix a chart by dragging its corner patches, or place one that was missed.

import { button, el, svg } from "./dom.js";
import { journal, perform } from "./history.js";
import { chartGrid } from "./overlay.js";
import { inside, unit, zoomTo } from "./stage.js";
import { chartOf, stepOn } from "./store.js";

const NAMES = ["dark skin", "bluish green", "black", "white"]; // patches 1, 6, 24 and 19
const REACH = 18; // screen pixels

export function chartTool(editor) {
  let moved = null; // corners that the server has not confirmed yet
  let anew = false; // whether clicks place a chart although there is one

  const keyOf = (id) => `${id}/chart`;
  const clicked = (id = editor.card.id) => journal.drafts[keyOf(id)] ?? []; // the corners so far
  const corners = () => moved ?? editor.card.charts[0] ?? null;
  const isPlacing = () => anew || clicked().length > 0 || !corners();
  const reset = () => ([moved, anew] = [null, false]);

  function nearest(point) {
    if (isPlacing()) return -1;
    const distances = corners().map(([x, y]) => Math.hypot(x - point[0], y - point[1]));
    return Math.min(...distances) < REACH * unit() ? distances.indexOf(Math.min(...distances)) : -1;
  }

  function begin() {
    if (isPlacing()) return zoomTo();
    const [xs, ys] = [0, 1].map((axis) => corners().map((corner) => corner[axis]));
    const [x, y] = [Math.min(...xs), Math.min(...ys)];
    zoomTo([x, y, Math.max(...xs) - x, Math.max(...ys) - y], 0.7);
  }

  /** The server puts the corners in order, so that the grid is never upside down. */
  const placing = (id, points, draft) =>
    stepOn(id, "place the chart of", { action: "decide", body: { corners: points?.flat() ?? null, any_order: true }, draft, tool: "chart" });

  async function commit(next) {
    moved = next;
    await perform(placing(editor.card.id, next));
    if (moved === next) moved = null;
    editor.redraw();
  }

  async function place(point) {
    const [{ id }, corner] = [editor.card, inside(point)];
    const isSaved = await perform(() => {
      const points = [...clicked(id), corner];
      if (points.length === NAMES.length) return placing(id, points, [keyOf(id), null]);
      return stepOn(id, "a corner of the chart of", { draft: [keyOf(id), points], tool: "chart" });
    });
    if (isSaved && editor.card?.id === id && !clicked().length) setAnew(false);
  }

  function cancel() {
    const { id } = editor.card;
    if (!clicked().length) return anew && setAnew(false);
    anew = false;
    return perform(stepOn(id, "discard the corners on", { draft: [keyOf(id), null], tool: "chart" }));
  }

  function press(start) {
    if (isPlacing()) return { move: () => {}, end: place };
    const [index, from] = [nearest(start), corners()];
    if (index < 0) return null;
    const at = (point) => from.with(index, from[index].map((value, axis) => value + point[axis] - start[axis]));
    return {
      slack: 1,
      move(point) {
        moved = at(point);
        editor.redrawMarks();
      },
      cancel: () => (moved = null),
      end: (point, dragged) => dragged && commit(at(point)),
    };
  }

  const ring = ([cx, cy], className, radius) => svg("circle", { class: className, cx, cy, r: radius * unit() });

  function marks() {
    const [{ card }, chart] = [editor, chartOf(editor.card)];
    if (isPlacing()) return clicked().map((point) => ring(point, "corner", 9));
    const middle = corners().reduce((sum, corner) => sum + corner[1] / 4, 0);
    const label = ([x, y], n) =>
      svg("text", { x, y: y + (y < middle ? -18 : 28) * unit(), "font-size": 13 * unit() }, NAMES[n]);
    const patch = (centre, n) => ring(centre, chart.usable[n] ? "patch" : "patch unusable", 4);
    return [
      [corners(), ...card.charts.slice(1)].map(chartGrid),
      !moved && chart?.centres.map(patch),
      corners().map((corner, n) => [ring(corner, "corner", 11), label(corner, n)]),
    ];
  }

  function swatches({ colours, usable, faults }) {
    const swatch = (colour, n) => {
      const style = { background: `rgb(${colour.map((value) => Math.round(255 * value))})` };
      return el("i", { style, title: `Patch ${n + 1}: ${faults[n] ?? "usable"}` }, !usable[n] && "×");
    };
    return el("div", { class: "swatches" }, colours.map(swatch));
  }

  function panel() {
    const [chart, { decision }] = [chartOf(editor.card), editor.card];
    if (isPlacing()) {
      const advice = "Click the centres of the chart's four corner patches, in any order.";
      return [
        el("p", {}, `${advice} ${clicked().length} of 4.`),
        (anew || clicked().length > 0) && el("div", { class: "choices" }, button("Cancel", "Esc", cancel)),
      ];
    }
    return [
      el("p", {}, "Drag each ring to the centre of the patch that it names."),
      el(
        "div",
        { class: "choices" },
        button("Place anew", "N", keys.n),
        button("Reset", null, () => commit(null), { disabled: !decision.corners }),
      ),
      chart && [
        el("h2", {}, `Chart ${chart.origin}: ${chart.usable.filter(Boolean).length} of 24 patches usable`),
        swatches(chart),
      ],
    ];
  }

  function setAnew(next) {
    anew = next;
    begin();
    editor.redraw();
  }

  const keys = { n: () => setAnew(true), escape: cancel };

  return { marks, panel, press, keys, reset, begin, hover: (point) => (isPlacing() ? "" : nearest(point) < 0 ? "default" : "move") };
}
