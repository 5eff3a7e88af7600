// The stalls, each with its cause in plain words and its stack.

import { bar, byId, html, legend, time } from "./elements.js";

/**
 * A record of /debug/stalls.
 * @typedef {object} Stall
 * @property {number} id
 * @property {boolean} in_progress
 * @property {string} start
 * @property {number} duration_seconds
 * @property {string} phase
 * @property {string} handler
 * @property {string} subject
 * @property {"cpu" | "blocked" | "starved"} cause
 * @property {number} cpu_seconds
 * @property {number} blocked_seconds
 * @property {number} starved_seconds
 * @property {string} system_call
 * @property {string} starved_by
 * @property {number} callbacks
 * @property {boolean} many_short_callbacks
 * @property {string[]} stack
 */

const TONES = { cpu: "red", blocked: "amber", starved: "violet" };

/** @type {Record<string, string>} */
const STARVED_BY = {
  throttled: "The container had used up its CPU quota. Raise or remove the limit.",
  busy_host: "Other programs had the CPU. Reserve some for this one, or move them.",
  stopped: "The process was paused: by a signal, a debugger or its virtual machine.",
};

/** @param {Stall} stall */
function explain(stall) {
  if (stall.cause === "starved") return `The loop was not allowed to run. ${STARVED_BY[stall.starved_by]}`;
  if (stall.handler === "drill") return "Someone asked for this stall, as a drill.";
  if (stall.cause === "blocked") return "The loop waited for the system. Waiting belongs on the pool.";
  if (stall.many_short_callbacks) return "More work arrived at once than fits in a turn. Add replicas.";
  return "One handler computed for too long. Long work belongs on the pool.";
}

/** @param {Stall} stall */
function whereabouts(stall) {
  return [
    `in the ${stall.phase} phase`,
    stall.many_short_callbacks ? `${stall.callbacks} short callbacks` : stall.handler && `handler ${stall.handler}`,
    stall.system_call && `waiting in ${stall.system_call}`,
    stall.subject && `serving ${stall.subject}`,
    stall.in_progress && "still going on",
  ]
    .filter(Boolean)
    .join(", ");
}

/** @param {Stall} stall */
function describe(stall) {
  const parts = [
    { label: "computing", tone: TONES.cpu, value: stall.cpu_seconds },
    { label: "blocked", tone: TONES.blocked, value: stall.blocked_seconds },
    { label: "denied the CPU", tone: TONES.starved, value: stall.starved_seconds },
  ].map((part) => ({ ...part, label: `${part.label} ${time(part.value)}` }));
  const body = html(
    "div",
    "",
    html("p", "", explain(stall)),
    bar(parts, stall.duration_seconds),
    html("p", "legend", ...legend(parts)),
  );
  if (stall.stack.length > 0) {
    body.append(
      html("p", "note", "The stack: the function that was running, then the one that called it, and so on."),
      html("ol", "", ...stall.stack.map((frame) => html("li", "", frame.replace(/\(anonymous namespace\)::/g, "")))),
    );
  }
  const summary = html(
    "summary",
    "",
    html("time", "", new Date(stall.start).toLocaleString()),
    html("b", "number", time(stall.duration_seconds)),
    html("span", `tag ${TONES[stall.cause]}`, stall.cause),
    whereabouts(stall),
  );
  return [summary, body];
}

/**
 * A stall keeps its element, so that one that is being read stays open and in place.
 * @param {Stall[]} stalls newest first
 */
export function showStalls(stalls) {
  const list = byId("stalls");
  const ids = stalls.map((stall) => `stall-${stall.id}`);
  for (const old of [...list.children]) if (!ids.includes(old.id)) old.remove();
  stalls.forEach((stall, index) => {
    const item = document.getElementById(ids[index]) || html("details", "");
    const version = `${stall.start} ${stall.duration_seconds} ${stall.in_progress}`;
    if (item.dataset.version !== version) item.replaceChildren(...describe(stall));
    item.dataset.version = version;
    item.id = ids[index];
    if (!item.isConnected) list.insertBefore(item, list.children[index] || null);
  });
  if (stalls.length === 0) list.append(html("p", "", "None so far."));
}
