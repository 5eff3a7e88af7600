// The loop as a ring of phases, and the table that explains them.

import { bar, count, html, percent, show, svg } from "./elements.js";

const PHASES = [
  ["timers", "amber", "Alarms that are due go off, such as the timeout of a silent client."],
  ["pending", "violet", "It collects what the pool has finished, such as a file read from disk."],
  ["idle", "grey", "With nothing to do, it sleeps until something happens. This is its spare capacity."],
  ["poll", "blue", "It takes what the network has brought: new connections and requests."],
  ["check", "green", "It answers the requests that it has just read, and sends the responses."],
  ["close", "teal", "It tidies up after connections that have ended. Then the next turn begins."],
];
const OUTER = 146;
const INNER = 78;
const MIDDLE = (OUTER + INNER) / 2;

/**
 * @param {number} radius
 * @param {number} degrees clockwise from the top
 */
function polar(radius, degrees) {
  const angle = (degrees * Math.PI) / 180;
  return [radius * Math.sin(angle), -radius * Math.cos(angle)];
}

/**
 * A sixth of the ring, shaped as an arrow that points to the next.
 * @param {number} centre in degrees
 */
function arrow(centre) {
  const [from, to, tip] = [centre - 32, centre + 26, 8];
  return (
    `M${polar(OUTER, from)} A${OUTER},${OUTER} 0 0 1 ${polar(OUTER, to)} ` +
    `L${polar(MIDDLE, to + tip)} L${polar(INNER, to)} ` +
    `A${INNER},${INNER} 0 0 0 ${polar(INNER, from)} L${polar(MIDDLE, from + tip)} Z`
  );
}

/**
 * @param {Record<string, number>} shares by phase
 * @param {Record<string, number>} now
 */
export function showPhases(shares, now) {
  const arrows = PHASES.map(([name, tone], index) => {
    const [x, y] = polar(MIDDLE, index * 60 + 3);
    const strength = 0.12 + 0.55 * Math.sqrt(Math.min(shares[name], 1));
    return svg(
      "g",
      { class: tone },
      svg("path", { d: arrow(index * 60), "fill-opacity": strength }),
      svg("text", { x, y: y - 2, class: "name" }, name),
      svg("text", { x, y: y + 13 }, percent(shares[name])),
    );
  });
  show("ring", [
    ...arrows,
    svg("text", { y: -2, class: "big" }, percent(now.busy)),
    svg("text", { y: 16 }, "busy"),
    svg("text", { y: 36, class: "small" }, `${count(now.turns)} turns a second`),
  ]);

  const rows = PHASES.map(([name, tone, meaning]) =>
    html(
      "tr",
      tone,
      html("td", "", name),
      html("td", "", meaning),
      html("td", "", bar([{ label: name, tone, value: shares[name] }], 1)),
      html("td", "number", percent(shares[name])),
    ),
  );
  show("phases", rows);
}
