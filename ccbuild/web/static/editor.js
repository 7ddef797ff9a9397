// One photo: its verdict, its scene, and the three tools.

import { maskStatus, thumbnail, verdictClass } from "./card.js";
import { chartTool } from "./chart-tool.js";
import { cropTool } from "./crop-tool.js";
import { $, el, show } from "./dom.js";
import { journal } from "./history.js";
import { hold, listing, neighbour, nextUnchecked } from "./listing.js";
import { maskTool } from "./mask-tool.js";
import { cancelGesture, showPicture, stage, zoomTo } from "./stage.js";
import { cards, changes, isUnchecked, pictureOf, sceneOf, want } from "./store.js";

const SCENE_SHOWN = 60;
const PHOTOS_AHEAD = 3;
const PRELOAD_MILLISECONDS = 100; // this photo is painted first

// What the tools see. Its "closed" event tells that the gallery is back.
export const editor = Object.assign(new EventTarget(), { card: null, redraw, redrawMarks, ahead });

// A tool has marks(), panel(), press(point, event), keys and reset(). It may have begin(), hover(point),
// notice() for a line over the picture, and update(), which is called whenever anything has changed.
export const tools = { mask: maskTool(editor), chart: chartTool(editor), crop: cropTool(editor) };
let tool = tools.mask;
let preloaded = []; // held, so that the browser keeps them
let timer;

export const currentTool = () => (editor.card?.size ? tool : null);

/** Go to a photo, or with no ID to the gallery, once any clicks are saved or discarded. */
export async function open(id) {
  if (id !== editor.card?.id && tools.mask.isUnsaved() && !(await tools.mask.settle())) id = editor.card.id;
  showPhoto(id);
}

export function showPhoto(id) {
  const card = cards.get(id) ?? null;
  const url = Object.assign(new URL(location), { hash: card ? encodeURIComponent(id) : "" });
  if (url.hash !== location.hash) history[card && editor.card ? "replaceState" : "pushState"](null, "", url);
  if (card && id === editor.card?.id) return;
  cancelGesture();
  editor.card = card;
  Object.values(tools).forEach((each) => each.reset());
  [$("gallery").hidden, $("editor").hidden] = [Boolean(card), !card];
  if (!card) return void editor.dispatchEvent(new Event("closed"));
  if (listing.ids.includes(id)) hold(id);
  drawPhoto();
  useTool();
  want([id]);
  clearTimeout(timer);
  timer = setTimeout(preload, PRELOAD_MILLISECONDS);
}

function preload() {
  if (!editor.card) return;
  want([editor.card.id, ...ahead()]);
  preloaded = ahead().flatMap((id) => Object.values(pictures(cards.get(id))).map((src) => el("img", { src })));
}

export function step(count) {
  open(neighbour(editor.card.id === listing.current ? count : 0) ?? editor.card.id); // a twin may be unlisted
}

export function useTool(name) {
  cancelGesture();
  tool = tools[name] ?? tool;
  zoomTo();
  currentTool()?.begin?.();
  redraw();
}

/** The photos that the person is likely to open next. */
function ahead() {
  const following = Array.from({ length: PHOTOS_AHEAD }, (_, n) => neighbour(n + 1));
  const likely = new Set([following[0], ...nextUnchecked(PHOTOS_AHEAD), ...following]);
  return [...likely].filter((id) => id && id !== editor.card.id).slice(0, PHOTOS_AHEAD);
}

const pictures = (card) => (card.size ? { quick: pictureOf(card, "preview"), sharp: pictureOf(card, "picture") } : {});

function redrawMarks() {
  show($("marks"), currentTool()?.marks());
}

function redraw() {
  const { card } = editor;
  if (!card) return;
  currentTool()?.update?.();
  const index = listing.ids.indexOf(card.id);
  $("name").textContent = card.name;
  $("position").textContent = index < 0 ? "outside the filter" : `${index + 1} of ${listing.ids.length}`;
  $("previous").disabled = index === 0;
  $("next").disabled = index === listing.ids.length - 1;
  Object.assign($("verdict"), { textContent: card.verdict, className: verdictClass(card) });
  show($("mask-status"), maskStatus(card) && [" · ", maskStatus(card)]);
  $("detail").textContent = card.detail;
  for (const [id, keep] of [["keep", true], ["drop", false], ["automatic", undefined]]) {
    $(id).setAttribute("aria-pressed", card.decision.keep === keep);
    $(id).disabled = !card.size;
  }
  for (const tab of document.querySelectorAll("[data-tool]")) {
    tab.setAttribute("aria-pressed", tools[tab.dataset.tool] === tool);
  }
  $("tools").hidden = !card.size;
  const notice = currentTool()?.notice?.() ?? "";
  Object.assign($("status"), { textContent: notice, hidden: !notice });
  show($("panel"), currentTool()?.panel());
  redrawMarks();
}

function drawPhoto() {
  showPicture(editor.card.size ?? [1, 1], pictures(editor.card));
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

export function followCards() {
  $("left").textContent = `${[...cards.values()].filter(isUnchecked).length} unchecked`;
  if (!editor.card) return;
  if (!cards.has(editor.card.id)) return showPhoto(null);
  editor.card = cards.get(editor.card.id);
  drawPhoto();
  redraw();
}

changes.addEventListener("details", ({ detail: id }) => id === editor.card?.id && redraw());
journal.addEventListener("change", redraw);
stage.redraw = redrawMarks;
stage.press = (point, event) => currentTool()?.press(point, event);
stage.hover = (point) => currentTool()?.hover?.(point) ?? "";
