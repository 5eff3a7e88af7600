// The last minute, as line charts.

import { count, html, legend, show, svg, time } from "./elements.js";

/** @typedef {Record<string, number>} Point */

const CHARTS = [
  {
    title: "Lag",
    note: "How long a new event waits for the loop to notice it. Lower is better.",
    format: time,
    least: 0.001,
    lines: [["lag_p99", "worst 1%", "amber"], ["lag_mean", "mean", "blue"]],
  },
  {
    title: "Requests a second",
    note: "Those answered, and those among them that the server failed (5xx).",
    format: count,
    least: 10,
    lines: [["errors", "failed", "red"], ["requests", "all", "green"]],
  },
  {
    title: "The pool's queue",
    note: "Disk jobs. They wait only when storage is slower than the demand.",
    format: count,
    least: 4,
    lines: [["jobs_waiting", "waiting", "amber"], ["jobs_running", "running", "violet"]],
  },
  {
    title: "Connections",
    note: "Clients connected, and those whose response waits for them to read.",
    format: count,
    least: 4,
    lines: [["blocked_transfers", "waiting", "amber"], ["connections", "open", "teal"]],
  },
];
const [LEFT, RIGHT, TOP, BOTTOM] = [46, 258, 8, 88];
const REACH_SECONDS = 60;

/** @param {number} value */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= value) || 10);
}

/**
 * @param {typeof CHARTS[0]} chart
 * @param {Point[]} series
 */
function plot({ title, format, least, lines }, series) {
  const top = roundUp(Math.max(least, ...lines.flatMap(([key]) => series.map((at) => at[key]))));
  const x = (/** @type {number} */ age) => RIGHT - ((RIGHT - LEFT) * age) / REACH_SECONDS;
  const y = (/** @type {number} */ value) => BOTTOM - ((BOTTOM - TOP) * value) / top;
  const grid = [0, top / 2, top].flatMap((value) => [
    svg("line", { x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) }),
    svg("text", { x: LEFT - 5, y: y(value) + 3, "text-anchor": "end" }, format(value)),
  ]);
  const curves = lines.map(([key, , tone]) =>
    svg("polyline", { class: tone, points: series.map((at) => [x(at.age), y(at[key])]).join(" ") }),
  );
  return svg(
    "svg",
    { viewBox: "0 0 260 104", role: "img", "aria-label": `${title} over the last minute` },
    ...grid,
    ...curves,
    svg("text", { x: LEFT, y: BOTTOM + 14 }, "a minute ago"),
    svg("text", { x: RIGHT, y: BOTTOM + 14, "text-anchor": "end" }, "now"),
  );
}

/**
 * @param {Point[]} series
 * @param {Point} now
 */
export function showCharts(series, now) {
  const cards = CHARTS.map((chart) => {
    const latest = chart.lines.map(([key, label, tone]) => ({
      label: `${label} ${chart.format(now[key])}`,
      tone,
    }));
    return html(
      "section",
      "chart",
      html("h2", "", chart.title),
      html("p", "note", chart.note),
      html("p", "legend", ...legend(latest.reverse())),
      plot(chart, series),
    );
  });
  show("charts", cards);
}
