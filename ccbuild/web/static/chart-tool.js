// Fix a chart by dragging its corner patches, or place one that was missed.

import { button, el, svg } from "./dom.js";
import { chartGrid } from "./overlay.js";
import { inside, unit, zoomTo } from "./stage.js";
import { address, call, decide } from "./store.js";

const NAMES = ["dark skin", "bluish green", "black", "white"]; // patches 1, 6, 24 and 19
const REACH = 18; // screen pixels

export function chartTool(editor) {
  let moved = null; // corners that the server has not confirmed yet
  let placing = null; // the corners clicked so far

  const corners = () => moved ?? editor.card.charts[0] ?? null;
  const isPlacing = () => placing !== null || !corners();
  const reset = () => ([moved, placing] = [null, null]);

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

  async function commit(next) {
    moved = next;
    editor.redrawMarks();
    try {
      await decide(editor.card.id, { corners: next && next.flat() });
    } finally {
      if (moved === next) moved = null;
      editor.redraw();
    }
  }

  async function place(point) {
    const { id } = editor.card;
    placing = [...(placing ?? []), inside(point)];
    editor.redraw();
    if (placing.length !== NAMES.length) return;
    try {
      const ordered = await call(address(id, "order"), { corners: placing.flat() });
      placing = null;
      if (editor.card?.id === id) await commit(ordered.corners).then(begin);
    } finally {
      placing = null;
      editor.redraw();
    }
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
      end: (point, dragged) => dragged && commit(at(point)),
    };
  }

  const ring = ([cx, cy], className, radius) => svg("circle", { class: className, cx, cy, r: radius * unit() });

  function marks() {
    const { card, details } = editor;
    if (isPlacing()) return (placing ?? []).map((point) => ring(point, "corner", 9));
    const middle = corners().reduce((sum, corner) => sum + corner[1] / 4, 0);
    const label = ([x, y], n) =>
      svg("text", { x, y: y + (y < middle ? -18 : 28) * unit(), "font-size": 13 * unit() }, NAMES[n]);
    const patch = (centre, n) => ring(centre, details.chart.usable[n] ? "patch" : "patch unusable", 4);
    return [
      [corners(), ...card.charts.slice(1)].map(chartGrid),
      !moved && details.chart?.centres.map(patch),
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
    const { chart, decision } = editor.details;
    if (isPlacing()) {
      const advice = "Click the centres of the chart's four corner patches, in any order.";
      return [
        el("p", {}, `${advice} ${placing?.length ?? 0} of 4.`),
        placing && el("div", { class: "choices" }, button("Cancel", "Esc", keys.escape)),
      ];
    }
    return [
      el("p", {}, "Drag each ring to the centre of the patch that it names."),
      el(
        "div",
        { class: "choices" },
        button("Turn", "R", keys.r),
        button("Place anew", "N", keys.n),
        button("Reset", null, () => commit(null), { disabled: !decision.corners }),
      ),
      chart && [
        el("h2", {}, `Chart ${chart.origin}: ${chart.usable.filter(Boolean).length} of 24 patches usable`),
        swatches(chart),
      ],
    ];
  }

  function setPlacing(next) {
    placing = next;
    begin();
    editor.redraw();
  }

  const keys = {
    r: () => !isPlacing() && commit([...corners().slice(1), corners()[0]]),
    n: () => setPlacing([]),
    z: () => Boolean(placing?.length) && (placing.pop(), editor.redraw()),
    escape: () => placing !== null && setPlacing(null),
  };

  return { marks, panel, press, keys, reset, begin, hover: (point) => (isPlacing() ? "" : nearest(point) < 0 ? "default" : "move") };
}
