// Builds the page's elements. Strings always become text nodes, never markup.

/** @typedef {{label: string, tone: string, value: number}} Part */

/**
 * @param {string} tag
 * @param {string} classes
 * @param {(Node | string)[]} children
 */
export function html(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * Replaces only the children that differ, so that a selection in the others survives.
 * @param {string} id
 * @param {Element[]} children
 */
export function show(id, children) {
  const parent = byId(id);
  children.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  for (const extra of [...parent.children].slice(children.length)) extra.remove();
}

/**
 * @param {number} value
 * @returns {string}
 */
export function count(value) {
  if (value >= 1e6) return `${count(value / 1e6)}M`;
  if (value >= 1e4) return `${count(value / 1e3)}k`;
  return value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 });
}

/** @param {number} seconds */
export function time(seconds) {
  if (seconds === 0) return "0";
  if (seconds >= 1) return `${count(seconds)} s`;
  return seconds >= 1e-3 ? `${count(seconds * 1e3)} ms` : `${count(seconds * 1e6)} µs`;
}

/** @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  return `${count(Math.min(share, 1) * 100)}%`;
}

/**
 * @param {Part[]} parts
 * @param {number} whole
 */
export function bar(parts, whole) {
  const pieces = parts.map((part) => {
    const piece = html("span", part.tone);
    piece.style.width = `${(100 * part.value) / whole}%`;
    piece.title = part.label;
    return piece;
  });
  return html("div", "bar", ...pieces);
}

/** @param {{label: string, tone: string}[]} parts */
export function legend(parts) {
  return parts.map((part) => html("span", part.tone, part.label));
}
