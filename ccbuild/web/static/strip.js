// The strip that shows a foreground under reference lights.

import { $, el, show } from "./dom.js";
import { address, call } from "./store.js";

const REST_MILLISECONDS = 120; // a run of quick clicks or keys gets one strip

let timer;
let turn = 0;

export function clearStrip(text = "The mask's object appears here, under other lights.") {
  turn += 1;
  clearTimeout(timer);
  show($("strip"), el("p", { class: "muted" }, text));
}

export function showStrip(id, sketch) {
  if (!$("strip").querySelector("figure")) clearStrip("Relighting…");
  const mine = ++turn;
  clearTimeout(timer);
  timer = setTimeout(async () => {
    const { lights = [], message } = await call(address(id, "strip"), sketch).catch((error) => error);
    if (mine !== turn) return;
    if (!lights.length) return clearStrip(message ?? "The mask is empty.");
    const figure = ({ caption, picture }) =>
      el("figure", { title: caption }, el("img", { src: picture, alt: "" }), el("figcaption", { class: "line" }, caption));
    show($("strip"), lights.map(figure));
  }, REST_MILLISECONDS);
}
