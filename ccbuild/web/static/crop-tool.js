// Move the crop's edges, move the whole crop, or draw a new one.

import { maskShapes } from "./card.js";
import { button, el, svg } from "./dom.js";
import { perform } from "./history.js";
import { shortName } from "./mask-list.js";
import { chartGrid, cropMarks } from "./overlay.js";
import { inside, unit } from "./stage.js";
import { masksOf, stepOn } from "./store.js";

const REACH = 12; // screen pixels
const HANDLE = 9;

export function cropTool(editor) {
  let moved = null; // a crop that the server has not confirmed yet

  const crop = () => moved ?? editor.card.crop;
  const edgesOf = ([x, y, width, height]) => [x, y, x + width, y + height];

  function cropOf(edges) {
    const [x0, y0, x1, y1] = edges.map(Math.round);
    return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
  }

  /** Which of left, top, right and bottom a press here takes: all four inside the crop, none outside. */
  function grip(point) {
    const [edges, reach] = [edgesOf(crop()), REACH * unit()];
    const near = point.every((value, axis) => edges[axis] - reach < value && value < edges[axis + 2] + reach);
    const held = edges.map((edge, n) => near && Math.abs(point[n % 2] - edge) < reach);
    const canSlide = String(crop().slice(2)) !== String(editor.card.size);
    return held.includes(true) ? held : held.fill(near && canSlide);
  }

  function hover(point) {
    const held = grip(point);
    if (!held.includes(false)) return "move";
    return held.includes(true) ? `${[1, 3, 0, 2].map((n) => (held[n] ? "wnes"[n] : "")).join("")}-resize` : "";
  }

  function press(start) {
    const [held, from, { size }] = [grip(start), crop(), editor.card];
    const slid = (point, axis) =>
      Math.round(Math.min(Math.max(from[axis] + point[axis] - start[axis], 0), size[axis] - from[axis + 2]));
    const at = (point) => {
      if (!held.includes(false)) return [slid(point, 0), slid(point, 1), from[2], from[3]];
      if (!held.includes(true)) return cropOf([...inside(start), ...inside(point)]);
      return cropOf(edgesOf(from).map((edge, n) => (held[n] ? inside(point)[n % 2] : edge)));
    };
    return {
      move(point) {
        moved = at(point);
        editor.redraw();
      },
      cancel: () => (moved = null),
      end: (point, dragged) => dragged && commit(at(point)),
    };
  }

  async function commit(next) {
    moved = next;
    const { id } = editor.card;
    await perform(stepOn(id, "crop", { action: "decide", body: { crop: next }, tool: "crop" }));
    if (moved === next) moved = null;
    editor.redraw();
  }

  function marks() {
    const [[x, y, width, height], side] = [crop(), HANDLE * unit()];
    const handle = (u, v) =>
      (u !== 0.5 || v !== 0.5) &&
      svg("rect", { class: "handle", x: x + u * width - side / 2, y: y + v * height - side / 2, width: side, height: side });
    const handles = [0, 0.5, 1].map((u) => [0, 0.5, 1].map((v) => handle(u, v)));
    return [cropMarks(editor.card.size, crop()), editor.card.charts.map(chartGrid), maskShapes(editor.card), handles];
  }

  function panel() {
    const [[x, y, width, height], { size, decision }] = [crop(), editor.card];
    const share = Math.round((100 * width * height) / (size[0] * size[1]));
    const isTrimmed = !moved && decision.crop && String(decision.crop) !== String(crop());
    const warning = (mask) => mask.warning && el("p", { class: "note" }, `${shortName(mask)}: ${mask.warning}`);
    const reset = button("Reset to the largest crop", null, () => commit(null), { id: "reset", disabled: !decision.crop });
    return [
      el("p", {}, "Drag an edge, a corner or the whole crop. Drag outside it to draw a new one."),
      el("p", { class: "muted" }, `${width} × ${height} at ${x}, ${y}: ${share}% of the photo.`),
      isTrimmed && el("p", { class: "note" }, "Your crop showed a chart, from which a model could read the light, so it is trimmed."),
      masksOf(editor.card).map(warning),
      el("div", { class: "choices" }, reset),
    ];
  }

  return { marks, panel, press, hover, keys: {}, reset: () => (moved = null) };
}
