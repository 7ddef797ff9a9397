// The strip that shows a foreground under a few changes.

import { $, el, show } from "./dom.js";
import { call } from "./server.js";
import { address } from "./store.js";

const REST_MILLISECONDS = 250; // a run of quick clicks or keys gets one strip
const FITS = 44; // letters of a caption
const KEPT = 6; // letters on either side of a cut

let timer;
let shown;

const say = (text) => show($("strip"), el("p", { class: "muted" }, text));

export function showStrip(id, sketch) {
  const key = sketch ? JSON.stringify([id, sketch]) : null;
  if (key === shown) return;
  shown = key;
  clearTimeout(timer);
  if (!sketch) return say("The chosen mask's object appears here, changed as in a composite.");
  if (!$("strip").querySelector("figure")) say("Relighting…");
  timer = setTimeout(async () => {
    const { lights = [], message, isFinal } = await call(address(id, "strip"), sketch).catch((error) => error);
    if (key !== shown) return;
    if (message && !isFinal) shown = undefined; // so that it is asked for again
    if (!lights.length) return say(message ?? "The mask is empty.");
    const captions = lights.map((light) => light.caption);
    const figure = ({ caption, picture }) =>
      el("figure", { title: caption }, el("img", { src: picture, alt: "" }), el("figcaption", {}, shortened(caption, captions)));
    show($("strip"), lights.map(figure));
  }, REST_MILLISECONDS);
}

/** Cut a long caption only between the places at which it first differs from each of the others. */
function shortened(caption, captions) {
  if (caption.length <= FITS) return caption;
  const letters = caption.split("");
  const places = captions.map((other) => letters.findIndex((letter, n) => letter !== other[n])).filter((n) => n >= 0);
  const isKept = (n) => [...places, letters.length - 1].some((place) => Math.abs(n - place) <= KEPT);
  return letters.map((letter, n) => (isKept(n) ? letter : isKept(n - 1) ? "…" : "")).join("");
}
