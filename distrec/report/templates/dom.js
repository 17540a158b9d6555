// Names come from users' files, so they enter a page only as text nodes and attribute values.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const percent = (fraction) => `${Math.round(100 * fraction)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const frameOf = (scene) => [0, 0, scene.width, scene.height];
const isTyping = ({ target }) => target.matches("select, textarea, input:not([type=checkbox], [type=radio])");
const isShortcut = (event) => !(event.ctrlKey || event.metaKey || event.altKey || isTyping(event));

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) node.append(child);
  return node;
}
const html = (tag, attributes = {}, children = []) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, children = []) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function button(label, onclick, attributes = {}) {
  return Object.assign(html("button", { type: "button", ...attributes }, [label]), { onclick });
}

function image(href, [x, y, width, height]) {
  return href ? svg("image", { href, x, y, width, height, preserveAspectRatio: "none" }) : "";
}

// A line in two layers, so that it shows on any background.
function marked(points, kind) {
  return svg("g", { class: `mark ${kind}` }, ["rim", "ink"].map((layer) => svg("polygon", { class: layer, points })));
}

const cornersOf = ([x, y, width, height]) => [[x, y], [x + width, y], [x + width, y + height], [x, y + height]];

function boxAround(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return [x, y, Math.max(...xs) - x, Math.max(...ys) - y];
}

// The user's work, kept across a reload. `save` says whether the browser allowed that.
function memory(key, otherwise) {
  return {
    load() {
      try { return JSON.parse(localStorage.getItem(key)) ?? otherwise; } catch { return otherwise; }
    },
    save(value) {
      try { localStorage.setItem(key, JSON.stringify(value)); } catch { return false; }
      return true;
    },
  };
}

function download(name, text) {
  html("a", { download: name, href: URL.createObjectURL(new Blob([text], { type: "application/octet-stream" })) }).click();
}
