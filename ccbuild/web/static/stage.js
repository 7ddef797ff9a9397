// The large picture: zooming, panning, and handing the pointer to the tool in use.

import { $ } from "./dom.js";

const DRAG_PIXELS = 5; // a press that moves less is a click
const MAX_ZOOM = 40;
const MARGIN = 0.02; // round the whole photo, so that the crop's handles can be reached

const node = $("stage");
let size = [1, 1];
let view = [0, 0, 1, 1];
let spaceHeld = false;

// The editor sets these. `press` returns { move(point), end(point, dragged), cancel() }, or nothing.
export const stage = { press: () => {}, hover: () => "", redraw: () => {} };

/** Photo pixels to one screen pixel. */
export const unit = () => Math.max(view[2] / (node.clientWidth || 1), view[3] / (node.clientHeight || 1));

export const inside = (point) => point.map((value, axis) => Math.min(Math.max(value, 0), size[axis]));

/** `pictures` gives the address for each of the stage's images, by ID. Return whether any is new. */
export function showPicture(fullSize, pictures) {
  size = fullSize;
  const outdated = [...node.querySelectorAll("image")].filter((old) => old.getAttribute("href") !== (pictures[old.id] ?? ""));
  for (const old of outdated) {
    const image = old.cloneNode(); // a new element, or the last photo would stay until this one has loaded
    const attributes = { href: pictures[old.id] ?? "", width: size[0], height: size[1] };
    Object.entries(attributes).forEach((pair) => image.setAttribute(...pair));
    old.replaceWith(image);
  }
  return outdated.length > 0;
}

export function zoomTo([x, y, width, height] = [0, 0, ...size], margin = MARGIN) {
  setView([x - margin * width, y - margin * height, width * (1 + 2 * margin), height * (1 + 2 * margin)]);
}

function setView(box) {
  view = box;
  node.setAttribute("viewBox", view.join(" "));
  stage.redraw();
}

function pointOf(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(node.getScreenCTM().inverse());
  return [x, y];
}

const panning = (start) => ({
  move: ([x, y]) => setView([view[0] + start[0] - x, view[1] + start[1] - y, view[2], view[3]]),
  end: () => {},
});

let gesture = null;

node.addEventListener("pointerdown", (event) => {
  event.preventDefault();
  document.activeElement.blur();
  const point = pointOf(event);
  const handlers = spaceHeld || event.button === 1 ? panning(point) : stage.press(point, event);
  gesture = handlers && { ...handlers, x: event.clientX, y: event.clientY, dragged: false };
  node.setPointerCapture(event.pointerId);
});

node.addEventListener("pointermove", (event) => {
  if (!gesture) return void (node.style.cursor = spaceHeld ? "grab" : stage.hover(pointOf(event)));
  gesture.dragged ||= Math.hypot(event.clientX - gesture.x, event.clientY - gesture.y) >= (gesture.slack ?? DRAG_PIXELS);
  if (gesture.dragged) gesture.move(pointOf(event));
});

node.addEventListener("pointerup", (event) => {
  const ended = gesture;
  gesture = null;
  ended?.end(pointOf(event), ended.dragged);
});

node.addEventListener("wheel", (event) => {
  event.preventDefault();
  const [x, y] = pointOf(event);
  const shown = Math.max(view[2] / size[0], view[3] / size[1]);
  const factor = Math.max(Math.exp(event.deltaY * (event.deltaMode ? 0.05 : 0.002)), 1 / MAX_ZOOM / shown);
  if (factor > 1 && shown * factor >= 1) return zoomTo();
  setView([x + (view[0] - x) * factor, y + (view[1] - y) * factor, view[2] * factor, view[3] * factor]);
});

node.addEventListener("contextmenu", (event) => event.preventDefault());
window.addEventListener("resize", () => stage.redraw());
window.addEventListener("blur", () => (spaceHeld = false));
for (const type of ["keydown", "keyup"]) {
  window.addEventListener(type, (event) => event.code === "Space" && (spaceHeld = type === "keydown"));
}
node.addEventListener("pointercancel", cancelGesture);

/** Drop a drag that is under way: its photo or its tool is being left. */
export function cancelGesture() {
  const dropped = gesture;
  gesture = null;
  dropped?.cancel?.();
}
