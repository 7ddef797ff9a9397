// A DATASET's page: one pair at a time, strongest change first. Only the pairs near it are ever loaded.

import { $, el, plural, show } from "./dom.js";
import { journal, perform } from "./history.js";
import { shape } from "./overlay.js";
import { remember, setting, start } from "./page.js";
import { call, server } from "./server.js";
import { showPicture, zoomTo } from "./stage.js";

const BEFORE = 2; // thumbnails
const AFTER = 6;
const MARGIN = 30; // pairs loaded before the current one
const FILTERS = ["subset", "edit", "find", "rejected"];

let view = { ...Object.fromEntries(FILTERS.map((name) => [name, setting(name)])), index: Number(setting("at")) || 0 };
let loaded = { start: 0, total: 0, pairs: [] };
let turn = 0;
let showsReal = false;
let showsMask = false;
let shown = null; // the key of the pair on the stage
let preloaded = [];
const outlines = new Map(); // promised, by address

const pairAt = (index) => loaded.pairs[index - loaded.start];
const address = (pair, kind) => `/api/pairs/${pair.key}/${kind}?v=${pair.version}`;

async function load() {
  const [mine, first] = [++turn, Math.max(view.index - MARGIN, 0)];
  const query = new URLSearchParams([...FILTERS.map((name) => [name, view[name]]), ["start", first]]);
  const answer = await call(`/api/pairs?${query}`);
  if (mine !== turn) return;
  loaded = { ...answer, start: first };
  go(view.index);
}

function go(index) {
  view.index = Math.max(Math.min(index, loaded.total - 1), 0);
  const near = [Math.max(view.index - BEFORE, 0), Math.min(view.index + 2 * AFTER, loaded.total - 1)];
  if (loaded.total && !near.every(pairAt)) load();
  const { index: at, ...filters } = view;
  remember({ ...filters, at });
  draw();
}

function setView(changes) {
  view = { ...view, index: 0, ...changes };
  loaded = { ...loaded, pairs: [] }; // so that no key acts on the last filter's pairs
  load();
}

function outlineOf(pair) {
  const url = address(pair, "outline");
  const forgotten = (error) => (outlines.delete(url), { fault: error.message });
  if (!outlines.has(url)) outlines.set(url, call(url).catch(forgotten));
  if (outlines.size > 4 * MARGIN) outlines.delete(outlines.keys().next().value);
  return outlines.get(url);
}

async function drawStage(pair) {
  if (pair?.key !== shown || !pair.file) {
    [shown, showsReal] = [pair?.key, false];
    showPicture([1, 1], {});
    show($("marks"));
  }
  $("stage").classList.toggle("flipped", showsReal);
  $("flip").setAttribute("aria-pressed", showsReal);
  $("outline").setAttribute("aria-pressed", showsMask);
  const absent = pair ? "A build has replaced this pair." : loaded.total ? "Loading…" : "No pair fits this filter.";
  $("status").textContent = !pair?.file ? absent : showsReal ? "real image" : "composite";
  if (!pair?.file) return;
  const outline = await outlineOf(pair);
  if (pair.key !== shown) return;
  if (outline.fault) return void ($("status").textContent = outline.fault);
  if (showPicture(outline.size, { real: address(pair, "real"), composite: address(pair, "composite") })) zoomTo();
  show($("marks"), showsMask && shape(outline.size, outline, "edge"));
  const next = [1, 2].map((step) => pairAt(view.index + step)).filter((each) => each?.file);
  preloaded = next.map((each) => [outlineOf(each), ["composite", "real"].map((kind) => el("img", { src: address(each, kind) }))]);
}

function facts(pair) {
  const stops = (value) => value !== null && `${value > 0 ? "+" : ""}${value.toFixed(2)} stops`;
  const rows = {
    "Mean ΔE": pair.delta_e?.toFixed(1),
    Brightness: stops(pair.brightness),
    Warmth: stops(pair.warmth),
    Edit: pair.edit,
    Reference: pair.reference,
    Photo: pair.photo,
    Mask: pair.mask,
    Subset: [pair.subset, pair.split].filter(Boolean).join(", "),
  };
  return Object.entries(rows).map(([name, value]) => value && el("tr", {}, el("th", {}, name), el("td", {}, value)));
}

function thumbnail(index) {
  const pair = pairAt(index);
  if (!pair) return null;
  const attributes = { class: pair.rejected ? "rejected" : "", "aria-current": index === view.index, onclick: () => go(index) };
  const caption = pair.rejected ? "rejected" : `ΔE ${pair.delta_e?.toFixed(1) ?? "unknown"}`;
  return el("figure", attributes, el(pair.file ? "img" : "i", { src: address(pair, "thumbnail"), alt: "" }), el("figcaption", {}, caption));
}

function draw() {
  const pair = pairAt(view.index);
  for (const name of ["subset", "edit", "find"]) if ($(name) !== document.activeElement) $(name).value = view[name];
  $("rejected").setAttribute("aria-pressed", Boolean(view.rejected));
  Object.assign($("number"), { value: loaded.total && view.index + 1, max: loaded.total });
  $("total").textContent = `of ${loaded.total}`;
  $("name").textContent = pair?.file ?? "";
  Object.assign($("verdict"), { textContent: pair ? (pair.rejected ? "rejected" : "kept") : "", className: pair?.rejected ? "bad" : "good" });
  $("reject").disabled = !pair || pair.rejected;
  $("keep").disabled = !pair?.rejected;
  show($("facts"), pair && facts(pair));
  const first = Math.max(view.index - BEFORE, 0);
  show($("strip"), Array.from({ length: BEFORE + 1 + AFTER }, (_, n) => thumbnail(first + n)));
  drawStage(pair);
}

function judge(rejected) {
  const pair = pairAt(view.index);
  if (!pair) return;
  const label = `${rejected ? "reject" : "keep"} ${pair.file || pair.photo}`;
  perform({ label, place: { ...view }, change: { request: { url: `/api/pairs/${pair.key}/reject`, body: { rejected } } } });
  if (rejected) go(view.index + 1);
}

const flip = () => ((showsReal = !showsReal), draw());
const keys = {
  arrowleft: () => go(view.index - 1),
  arrowright: () => go(view.index + 1),
  pageup: () => go(view.index - 10),
  pagedown: () => go(view.index + 10),
  home: () => go(0),
  end: () => go(Infinity),
  f: flip,
  arrowup: flip,
  arrowdown: flip,
  m: () => ((showsMask = !showsMask), draw()),
  d: () => judge(true),
  delete: () => judge(true),
  k: () => judge(false),
  0: () => zoomTo(),
  "/": () => $("find").focus(),
};

const buttons = { previous: keys.arrowleft, next: keys.arrowright, flip, outline: keys.m, reject: keys.d, keep: keys.k };
for (const [id, action] of Object.entries(buttons)) $(id).addEventListener("click", action);
$("rejected").addEventListener("click", () => setView({ rejected: view.rejected ? "" : "yes" }));
$("find").addEventListener("input", () => setView({ find: $("find").value }));
$("number").addEventListener("change", () => go(Math.round($("number").value) - 1));
for (const name of ["subset", "edit"]) {
  $(name).addEventListener("change", () => (setView({ [name]: $(name).value }), $(name).blur()));
}

server.addEventListener("state", ({ detail: state }) => {
  if (!state.isNews) return;
  for (const [name, choices] of [["subset", state.subsets], ["edit", state.edits]]) {
    show($(name), el("option", { value: "" }, `every ${name}`), choices.map((value) => el("option", { value }, value)));
    $(name).hidden = choices.length < 2 && !view[name];
  }
  show($("rejected"), "rejected", el("span", {}, `${state.rejected}`));
  $("rebuild").hidden = !state.to_replace;
  $("rebuild").textContent = `The lists still hold ${plural(state.to_replace, "rejected pair")}. Build again, with the same command, to draw others in their place.`;
  load();
});
journal.addEventListener("visit", ({ detail: step }) => setView(step.place));
start(() => [keys], () => {});
