// The doctor's findings, the slowest requests and the handlers.

import { bar, byId, count, html, legend, percent, show, time } from "./elements.js";

/** @typedef {{findings: {title: string, evidence: string, mend: string}[], stalls: string[]}} Report */
/** @typedef {{method: string, path: string, status: number} & Record<string, any>} SlowRequest */
/** @typedef {{name: string, calls: number, share: number, wait: number}} Handler */

const SPLIT = [
  { key: "pool_wait_seconds", label: "waiting for the pool", tone: "amber" },
  { key: "disk_seconds", label: "disk", tone: "violet" },
  { key: "loop_wait_seconds", label: "waiting for the loop", tone: "red" },
  { key: "send_seconds", label: "sending", tone: "blue" },
];

/** @param {string} text with commands between backticks */
function withCommands(text) {
  return text.split("`").map((piece, index) => (index % 2 === 1 ? html("code", "", piece) : piece));
}

/** @param {Report} report */
export function showDoctor({ findings, stalls }) {
  const found = findings.map(({ title, evidence, mend }) =>
    html(
      "div",
      "",
      html("h2", "", title),
      html("p", "", html("b", "", "Evidence: "), `${evidence}.`),
      html("p", "", html("b", "", "Mend: "), ...withCommands(mend)),
    ),
  );
  const aside = stalls.length > 0 ? `, apart from brief stalls (${stalls.length}, listed below)` : "";
  const allWell = html(
    "div",
    "heading",
    html("h2", "", "All is well"),
    `The doctor found nothing wrong in the last minute${aside}.`,
  );
  byId("doctor").className = found.length > 0 ? "amber" : "green";
  show("doctor", found.length > 0 ? found : [allWell]);
}

/** @param {SlowRequest[]} requests slowest first */
export function showRequests(requests) {
  const rows = requests.map((request) => {
    const parts = SPLIT.map(({ key, label, tone }) => ({
      label: `${label}: ${time(request[key])}`,
      tone,
      value: request[key],
    }));
    return html(
      "tr",
      "",
      html("td", "", html("code", "", `${request.method} ${request.path}`)),
      html("td", "number", String(request.status)),
      html("td", "number", time(request.duration_seconds)),
      html("td", "", bar(parts, request.duration_seconds)),
    );
  });
  show("request-legend", legend(SPLIT));
  show("requests", rows.length > 0 ? rows : [html("tr", "", html("td", "", "No requests."))]);
}

/** @param {Handler[]} handlers */
export function showHandlers(handlers) {
  const rows = handlers.map(({ name, calls, share, wait }) =>
    html(
      "tr",
      "",
      html("td", "", html("code", "", name)),
      ...[count(calls), percent(share), time(wait)].map((text) => html("td", "number", text)),
    ),
  );
  show("handlers", rows);
}
