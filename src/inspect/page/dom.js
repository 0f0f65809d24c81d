// Elements and numbers. Text reaches the page only as text nodes, so no name from a model is ever parsed.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) node.append(child);
  }
  return node;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
const replaceContent = (node, ...children) => {
  node.replaceChildren();
  filled(node, {}, children);
};

const coloured = (key) => `--colour: var(--${key});`;
const dot = (key) => html("span", { class: "dot", style: coloured(key) });
const cutName = (name) => html("span", { class: "cut name", title: name }, html("bdi", {}, name));
const notice = (reason) => html("p", { class: "notice" }, `Not measured: ${reason}.`);

/** `entries` are [the key of a colour, a label, and perhaps a figure]. */
function legend(entries) {
  const entry = ([key, label, figure]) => html("span", {}, dot(key), label, figure && html("b", {}, figure));
  return html("div", { class: "legend" }, entries.map(entry));
}

function meter(key, fraction, text) {
  const bar = html("i", { style: `${coloured(key)} --filled: ${100 * Math.min(fraction, 1)}%` });
  return html("span", { class: "meter" }, text, bar);
}

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const largest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), -Infinity);
const least = (items, value) => -largest(items, (item) => -value(item));

const threeDigits = (value) => String(Number(value.toPrecision(3)));

function withPrefix(value, unit) {
  const prefixes = ["", "k", "M", "G", "T", "P"];
  const power = Math.min(Math.max(Math.floor(Math.log10(Number(value.toPrecision(3))) / 3), 0), prefixes.length - 1);
  return `${threeDigits(value / 1000 ** power)} ${prefixes[power]}${unit}`;
}

function timeText(ms) {
  const [size, unit] = [
    [1000, "s"],
    [1, "ms"],
    [1e-3, "µs"],
  ].find(([least]) => ms >= least) ?? [1e-6, "ns"];
  return ms === 0 ? "0" : `${threeDigits(ms / size)} ${unit}`;
}

const bytesText = (bytes) => withPrefix(bytes, "B");
const percentText = (fraction) => `${(100 * fraction).toFixed(fraction < 0.0995 ? 1 : 0)}%`;
const countText = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function errorText(error) {
  if (error === Infinity) return "∞";
  return error === 0 || error >= 1e-3 ? String(Number(error.toPrecision(2))) : error.toExponential(1);
}
