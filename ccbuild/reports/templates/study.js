"use strict";
const element = (id) => document.getElementById(id);
const study = JSON.parse(element("study").textContent);
const results = study.results.map(([file, code, picture]) => ({ file, code, picture }));
const invited = new URLSearchParams(location.search).get("rater");
const storageKey = `study-${study.id}-${invited ?? ""}`;
const sides = [element("left"), element("right")];
const KEYS = { ArrowLeft: 0, ArrowRight: 1, 1: 0, 2: 1 };

let sitting; // the rater, the trials as [left, right], and the votes as [side, time]
let ready = false; // whether the current trial is on the screen
let shows = 0;

const below = (limit) => Math.floor(Math.random() * limit);

function shuffled(items) {
  const copy = [...items];
  for (let last = copy.length - 1; last > 0; last--) {
    const other = below(last + 1);
    [copy[last], copy[other]] = [copy[other], copy[last]];
  }
  return copy;
}

// A run of whole rounds is balanced, and so are the votes of a rater who stops early.
function drawTrials() {
  const start = below(study.rounds.length);
  const needed = Math.ceil(study.trials / study.rounds[0].length);
  const rounds = [...study.rounds.slice(start), ...study.rounds.slice(0, start)].slice(0, needed);
  const trials = shuffled(rounds).flatMap(shuffled).slice(0, study.trials);
  const pictureOf = ([left]) => results[left].picture;
  for (let place = 1; place < trials.length; place++) {
    // Put off a picture that has just been seen.
    let next = place;
    while (next < trials.length && pictureOf(trials[next]) === pictureOf(trials[place - 1])) next++;
    if (next < trials.length) [trials[place], trials[next]] = [trials[next], trials[place]];
  }
  return below(2) ? trials : trials.map(([left, right]) => [right, left]);
}

function newSitting() {
  const letters = Array.from({ length: 10 }, () => "bcdfghjkmnpqrstvwxz"[below(19)]);
  return { rater: invited || letters.join(""), trials: drawTrials(), votes: [] };
}

function report(problem) {
  element("problem").textContent = problem;
  element("problem").hidden = false;
}

function stored() {
  try {
    return JSON.parse(localStorage.getItem(storageKey));
  } catch {
    return null;
  }
}

function update() {
  try {
    localStorage.setItem(storageKey, JSON.stringify(sitting));
  } catch {
    report("This browser cannot keep your place. Save your votes before you close the page.");
  }
  show();
}

async function show() {
  const { trials, votes } = sitting;
  const finished = votes.length === trials.length;
  const mine = ++shows;
  ready = false;
  element("pair").ariaBusy = "true";
  element("pair").hidden = element("hint").hidden = element("save").hidden = finished;
  element("end").hidden = !finished;
  element("restart").hidden = true;
  element("back").disabled = element("save").disabled = !votes.length;
  element("count").textContent = `${Math.min(votes.length + 1, trials.length)} of ${trials.length}`;
  document.querySelector("progress").value = votes.length / trials.length;
  if (finished) return;

  // Both pictures appear at once, and no vote counts before they do.
  const images = sides.map((side) => side.firstElementChild);
  trials[votes.length].forEach((result, side) => (images[side].src = results[result].file));
  const loads = await Promise.allSettled(images.map((image) => image.decode()));
  if (mine !== shows) return;
  if (loads.some((load) => load.status === "rejected")) {
    return report("A picture did not load. Reload the page. If it came as a zip file, unpack all of it first.");
  }
  ready = true;
  element("pair").ariaBusy = "false";
  for (const result of trials[votes.length + 1] ?? []) new Image().src = results[result].file;
}

function vote(side) {
  if (!ready) return;
  sitting.votes.push([side, new Date().toISOString()]);
  update();
}

function back() {
  if (sitting.votes.pop()) update();
}

// A spreadsheet must not take a name for a formula.
const cell = (text) => `"${text.replace(/^[=+\-@\t\r']/, "'$&").replaceAll('"', '""')}"`;

function save() {
  const rows = sitting.votes.map(([side, time], place) => {
    const [winner, loser] = [side, 1 - side].map((each) => results[sitting.trials[place][each]]);
    return [cell(sitting.rater), cell(winner.picture), winner.code, loser.code, sides[side].id, time];
  });
  const lines = ["\ufeffrater,picture,winner,loser,side,time", ...rows, ""];
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([lines.join("\r\n")], { type: "text/csv" }));
  link.download = `votes-${sitting.rater}.csv`;
  link.click();
  element("restart").hidden = Boolean(invited);
}

// The second click of a double click would vote on a pair that nobody has looked at.
sides.forEach((button, side) => (button.onclick = (event) => event.detail < 2 && vote(side)));
element("back").onclick = back;
element("save").onclick = element("finish").onclick = save;
element("restart").onclick = () => {
  if (!confirm("This forgets the votes in this browser. Have they been saved?")) return;
  sitting = newSitting();
  update();
};
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.repeat || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key in KEYS) vote(KEYS[event.key]);
  if (event.key === "Backspace") back();
});
addEventListener("storage", (event) => {
  if (event.key !== storageKey) return;
  sitting = stored() ?? sitting; // another tab has voted
  show();
});

sitting = stored() ?? newSitting();
update();
