// One photo: its verdict, its scene, and the three tools.

import { chartTool } from "./chart-tool.js";
import { cropTool } from "./crop-tool.js";
import { $, el, show } from "./dom.js";
import { gallery, open } from "./gallery.js";
import { maskTool } from "./mask-tool.js";
import { thumbnail, verdictClass } from "./overlay.js";
import { cancelGesture, showPicture, stage, zoomTo } from "./stage.js";
import { cards, changes, loadDetails, sceneOf } from "./store.js";

const SCENE_SHOWN = 60;

// What the tools see. `details` is null until the server has answered.
const editor = { card: null, details: null, redraw, redrawMarks, following };

// A tool has marks(), panel(), press(point, event), keys and reset(); it may have begin() and hover(point).
const tools = { mask: maskTool(editor), chart: chartTool(editor), crop: cropTool(editor) };
let tool = tools.mask;

export const currentTool = () => (editor.details && editor.card.size ? tool : null);
export const mayLeave = () => tools.mask.settle();
export const isUnsaved = () => tools.mask.isUnsaved();

export async function showPhoto(id) {
  cancelGesture();
  Object.assign(editor, { card: cards.get(id) ?? null, details: null });
  Object.values(tools).forEach((each) => each.reset());
  if (!editor.card) return;
  if (gallery.listed.includes(id)) gallery.current = id;
  showPicture(editor.card);
  zoomTo();
  drawScene();
  redraw();
  await loadDetails(id);
  if (editor.card?.id === id) currentTool()?.begin?.();
}

export function step(count) {
  const onTheList = editor.card.id === gallery.current; // a twin may lie outside the filter
  open(gallery.listed[gallery.listed.indexOf(gallery.current) + (onTheList ? count : 0)]);
}

export function useTool(name) {
  cancelGesture();
  tool = tools[name];
  zoomTo();
  currentTool()?.begin?.();
  redraw();
}

function following(count) {
  const index = gallery.listed.indexOf(gallery.current);
  return gallery.listed.slice(index + 1, index + 1 + count);
}

function redrawMarks() {
  show($("marks"), currentTool()?.marks());
}

function redraw() {
  const { card, details } = editor;
  if (!card) return;
  const index = gallery.listed.indexOf(card.id);
  $("name").textContent = card.name;
  $("position").textContent = index < 0 ? "outside the filter" : `${index + 1} of ${gallery.listed.length}`;
  $("previous").disabled = index === 0;
  $("next").disabled = index === gallery.listed.length - 1;
  Object.assign($("verdict"), { textContent: card.verdict, className: verdictClass(card) });
  Object.assign($("fault"), { textContent: details?.fault ?? "", hidden: !details?.fault });
  $("detail").textContent = card.detail;
  for (const [id, keep] of [["keep", true], ["drop", false], ["automatic", null]]) {
    $(id).setAttribute("aria-pressed", details?.decision.keep === keep);
    $(id).disabled = !card.size;
  }
  for (const tab of document.querySelectorAll("[data-tool]")) {
    tab.setAttribute("aria-pressed", tools[tab.dataset.tool] === tool);
  }
  $("tools").hidden = !card.size;
  show($("panel"), currentTool()?.panel());
  redrawMarks();
}

function drawScene() {
  const others = sceneOf(editor.card).slice(0, SCENE_SHOWN);
  const link = (other) =>
    el(
      "a",
      { href: `#${encodeURIComponent(other.id)}`, title: other.name },
      thumbnail(other),
      el("span", { class: "line" }, other.name),
      el("span", { class: verdictClass(other) }, other.verdict),
    );
  $("twins-section").hidden = !others.length;
  show($("twins"), others.map(link));
}

changes.addEventListener("photo", ({ detail }) => {
  if (!editor.card) return;
  editor.card = cards.get(editor.card.id);
  if (detail.card.id === editor.card.id) {
    editor.details = detail;
    showPicture(editor.card);
    tools.mask.changed();
  }
  drawScene();
  redraw();
});

stage.redraw = redrawMarks;
stage.press = (point, event) => currentTool()?.press(point, event);
stage.hover = (point) => currentTool()?.hover?.(point) ?? "";
