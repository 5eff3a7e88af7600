// Asks the daemon for its figures once a second, and says so when it cannot.

import { showCharts } from "./charts.js";
import { byId, time } from "./elements.js";
import { showPhases } from "./phases.js";
import { showStalls } from "./stalls.js";
import { showDoctor, showHandlers, showRequests } from "./tables.js";

const PERIOD_MS = 1000;
const PATIENCE_MS = 3000;
const ROUTES = ["debug/live", "debug/doctor?format=json", "debug/stalls", "debug/requests"];
const STATE_NAMES = { live: "Live", stalled: "Stalled", gone: "Not connected" };

class Refusal extends Error {}

let lastAnswer = new Date();

/**
 * @param {string} route
 * @param {string} method
 */
async function ask(route, method = "GET") {
  // fetch() refuses a URL that inherits a password from the page's own.
  const url = new URL(route, location.origin + location.pathname);
  const patience = new AbortController();
  setTimeout(() => patience.abort(), PATIENCE_MS);
  const reply = await fetch(url, { method, signal: patience.signal });
  if (!reply.ok) throw new Refusal(await reply.text());
  return reply;
}

/**
 * @param {keyof STATE_NAMES} state
 * @param {string} message
 */
function showState(state, message = "") {
  document.body.dataset.state = state;
  document.title = state === "live" ? "loopserve" : `${STATE_NAMES[state]}: loopserve`;
  byId("banner").hidden = !message;
  // A screen reader announces these whenever they are set.
  for (const [id, text] of [["state", STATE_NAMES[state]], ["banner", message]]) {
    if (byId(id).textContent !== text) byId(id).textContent = text;
  }
}

/** @param {unknown} problem */
function explain(problem) {
  return problem instanceof Refusal ? problem.message : "The daemon is not answering.";
}

async function refresh() {
  let answers;
  try {
    answers = await Promise.all(ROUTES.map(async (route) => (await ask(route)).json()));
  } catch (problem) {
    const since = lastAnswer.toLocaleTimeString();
    showState("gone", `${explain(problem)} What you see is from ${since}. Still trying.`);
    return;
  }
  const [live, report, { stalls }, { requests }] = answers;
  lastAnswer = new Date();
  showDoctor(report);
  showPhases(live.phases, live.now);
  showCharts(live.series, live.now);
  showStalls(stalls);
  showRequests(requests);
  showHandlers(live.handlers);
  byId("drills").hidden = !live.drills;
  if (live.stalled_for > 0) {
    showState("stalled", `The loop has been stalled for ${time(live.stalled_for)}. No client is being served.`);
  } else {
    showState("live");
  }
}

async function keepRefreshing() {
  try {
    await refresh();
  } finally {
    setTimeout(keepRefreshing, PERIOD_MS);
  }
}

/** @param {string} kind */
async function drill(kind) {
  const phase = /** @type {HTMLSelectElement} */ (byId("drill-phase")).value;
  const started = ask(`debug/drill?kind=${kind}&phase=${phase}&ms=300`, "POST");
  byId("drill-result").textContent = await started.then(() => "", explain);
}

for (const button of byId("drills").querySelectorAll("button")) {
  button.addEventListener("click", () => drill(button.value));
}
keepRefreshing();
