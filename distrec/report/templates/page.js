// Names come from users' files, so they enter the page only as text nodes and attribute values.
"use strict";

const CARDS_AT_ONCE = 48;
const WHEEL_ZOOM = 0.002; // per unit of wheel travel
const SMALL_IN_SCENE = 12; // the viewer opens zoomed in on an object whose card is under 1/12 of the scene
const byId = (id) => document.getElementById(id);
const { models, kept, dropped, unitsPerPx, scenes } = JSON.parse(byId("data").textContent);
const filters = byId("filters").elements;
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

let matches = []; // what passes the filters: each a scene, its instances that pass, and the lowest of their scores
let viewed = 0; // index into matches

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) node.append(child);
  return node;
}
const html = (tag, attributes = {}, children = []) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, children = []) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const line = (left, right, kind = "") =>
  html("span", { class: `line ${kind}` }, [html("span", { title: left }, [html("bdi", {}, [left])]), html("span", {}, [right])]);

// Pictures

const frameOf = (scene) => [0, 0, scene.width, scene.height];

function image(href, [x, y, width, height]) {
  return href ? svg("image", { href, x, y, width, height, preserveAspectRatio: "none" }) : "";
}

function outline(instance) {
  const paths = ["hidden", "shown"].flatMap((part) =>
    ["rim", "ink"].map((layer) => svg("path", { class: `${part} ${layer}`, d: instance[part] })));
  const { name, colour } = models[instance.model];
  const title = svg("title", {}, [`${name} ${instance.score.toFixed(2)}`]);
  return svg("g", { class: "instance", color: colour, transform: `scale(${1 / unitsPerPx})` }, [title, ...paths]);
}

// A scene's instances come lowest first, so drawing them in turn gives the depth order.
function picture(scene, instances, view) {
  return svg("svg", { viewBox: view.join(" ") }, [image(scene.picture, frameOf(scene)), ...instances.map(outline)]);
}

function instanceCard({ scene, instances: [instance] }) {
  const drawn = picture(scene, [instance], instance.window);
  if (instance.closeUp) drawn.firstChild.replaceWith(image(instance.closeUp.picture, instance.closeUp.box));
  return [
    drawn,
    line(models[instance.model].name, html("b", {}, [instance.score.toFixed(2)])),
    line(scene.name, instance.visible < 1 ? `${percent(instance.visible)} visible` : "", "quiet"),
  ];
}

function sceneCard({ scene, instances, score }) {
  const summary = instances.length ? `${instances.length} found, from ${score.toFixed(2)}` : "nothing found";
  return [picture(scene, instances, frameOf(scene)), line(scene.name, html("span", { class: "quiet" }, [summary]))];
}

// Filters and gallery

const scoreRange = () => [Number(filters.low.value || 0), Number(filters.high.value || 1)];

function histogramOf(rows) {
  return filters.model.value === "" ? rows.reduce((sum, row) => sum.map((n, bin) => n + row[bin])) : rows[filters.model.value];
}

function rangeHasDropped() {
  const [low, high] = scoreRange();
  return histogramOf(dropped).some((count, bin, { length }) => count && (bin + 1) / length > low && bin / length < high);
}

function findMatches() {
  const [low, high] = scoreRange();
  const ofModel = ({ model }) => filters.model.value === "" || model === Number(filters.model.value);
  const found = scenes.flatMap((scene) => {
    const passing = scene.instances.filter((each) => ofModel(each) && each.score >= low && each.score <= high);
    if (filters.view.value === "empty") return scene.instances.length ? [] : [{ scene, instances: [], score: 0 }];
    if (filters.view.value === "instances") return passing.map((each) => ({ scene, instances: [each], score: each.score }));
    const score = passing.reduce((lowest, each) => Math.min(lowest, each.score), 1);
    return passing.length ? [{ scene, instances: passing, score }] : [];
  });
  const direction = { rising: 1, falling: -1, name: 0 }[filters.order.value];
  return found.sort((a, b) => direction * (a.score - b.score));
}

function addCards() {
  const start = byId("cards").children.length;
  const contents = filters.view.value === "instances" ? instanceCard : sceneCard;
  matches.slice(start, start + CARDS_AT_ONCE).forEach((match, offset) => {
    const card = html("button", { class: "card" }, contents(match));
    card.onclick = () => view(start + offset);
    byId("cards").append(card);
  });
  byId("more").hidden = start + CARDS_AT_ONCE >= matches.length;
}

function drawHistogram() {
  const model = filters.model.value;
  const [reported, under] = [histogramOf(kept), histogramOf(dropped)];
  const totals = reported.map((count, bin) => count + under[bin]);
  const tallest = Math.max(1, ...totals);
  byId("histogram-of").textContent = model === "" ? "of all models" : `of ${models[model].name}`;
  byId("histogram").replaceChildren(...totals.map((total, bin) => {
    const [low, high] = [bin / totals.length, (bin + 1) / totals.length];
    const part = (kind, count) =>
      html("i", { class: kind, style: `height: ${total && (100 * Math.sqrt(total / tallest) * count) / total}%` });
    const title = `${low} to ${high}: ${counted(total, "instance")}`;
    const column = html("div", { class: "bin", title }, [
      total ? compact(total) : "", part("dropped", under[bin]), part("kept", reported[bin])]);
    const isChosen = String(scoreRange()) === String([low, high]);
    column.classList.toggle("chosen", isChosen);
    column.onclick = () => setFilters(isChosen ? { low: 0, high: 1 } : { low, high });
    return column;
  }));
}

function refresh() {
  const ofInstances = filters.view.value === "instances";
  matches = findMatches();
  byId("matches").textContent = `${counted(matches.length, ofInstances ? "instance" : "scene")}.`;
  byId("under-threshold").hidden = matches.length > 0 || !rangeHasDropped();
  byId("cards").replaceChildren();
  byId("cards").classList.toggle("wide", !ofInstances);
  for (const row of byId("models").tBodies[0].rows) row.classList.toggle("chosen", row.dataset.model === filters.model.value);
  addCards();
  drawHistogram();
}

function setFilters(values) {
  for (const [name, value] of Object.entries(values)) filters[name].value = value;
  refresh();
}

// Viewer

const numbered = ({ index, model }) => `${models[model].name} (${index})`;

function factsOf(scene, instance) {
  const [x, y, angle, scale] = instance.pose;
  const [coverage, fitError] = instance.fit;
  const covers = scene.instances.filter(({ index }) => instance.under.includes(index));
  return {
    model: models[instance.model].name,
    instance: instance.index,
    score: instance.score.toFixed(3),
    centre: `${x}, ${y} px`,
    pose: `${angle}°, scale ${scale}${instance.mirrored ? ", mirrored" : ""}`,
    visible: percent(instance.visible) + (instance.cut ? ", cut by the frame" : ""),
    "lies under": covers.map(numbered).join(", ") || "no instance",
    evidence: `${percent(coverage)} found, ${fitError} px off`,
    cue: instance.cues,
  };
}

function makeMovable(drawn) {
  const box = drawn.viewBox.baseVal;
  drawn.onwheel = (event) => {
    event.preventDefault();
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(drawn.getScreenCTM().inverse());
    const zoom = Math.exp(event.deltaY * WHEEL_ZOOM);
    [box.x, box.y] = [at.x + zoom * (box.x - at.x), at.y + zoom * (box.y - at.y)];
    [box.width, box.height] = [zoom * box.width, zoom * box.height];
  };
  drawn.onpointermove = (event) => {
    if (!event.buttons) return;
    box.x -= event.movementX / drawn.getScreenCTM().a;
    box.y -= event.movementY / drawn.getScreenCTM().a;
  };
}

function viewOf(scene, instance) {
  const [x, y, side] = instance?.window ?? [];
  const isSmall = SMALL_IN_SCENE * side < Math.max(scene.width, scene.height);
  return isSmall ? [x - 2 * side, y - 2 * side, 5 * side, 5 * side] : frameOf(scene);
}

function view(position) {
  if (!matches[position]) return;
  viewed = position;
  const { scene, instances, score } = matches[position];
  const leastSure = instances.find((instance) => instance.score === score);
  const drawn = picture(scene, scene.instances, filters.view.value === "instances" ? viewOf(scene, leastSure) : frameOf(scene));
  const outlines = drawn.querySelectorAll(".instance");
  const closeUp = svg("g", {});
  outlines[0]?.before(closeUp);
  const rows = [];

  function focus(chosen) {
    scene.instances.forEach((instance, k) => {
      outlines[k].classList.toggle("focus", instance === chosen);
      rows[instance.index].classList.toggle("chosen", instance === chosen);
    });
    closeUp.replaceChildren(chosen?.closeUp ? image(chosen.closeUp.picture, chosen.closeUp.box) : "");
    const facts = Object.entries(chosen ? factsOf(scene, chosen) : {});
    byId("facts").replaceChildren(...facts.flatMap(([name, fact]) => [html("dt", {}, [name]), html("dd", {}, [fact])]));
    rows[chosen?.index]?.scrollIntoView({ block: "nearest" });
  }

  scene.instances.forEach((instance, k) => {
    const row = (rows[instance.index] = line(numbered(instance), instance.score.toFixed(2)));
    row.style.setProperty("--colour", models[instance.model].colour);
    outlines[k].onclick = () => focus(instance);
    row.onclick = () => {
      drawn.setAttribute("viewBox", viewOf(scene, instance).join(" "));
      focus(instance);
    };
  });
  makeMovable(drawn);
  byId("stage").replaceChildren(drawn);
  byId("members").replaceChildren(html("div", {}, rows));
  byId("scene-name").textContent = scene.name;
  byId("scene-note").textContent =
    `${scene.width} × ${scene.height} px, ${counted(rows.length, "instance")}` + (scene.note ? `. No picture: ${scene.note}` : "");
  byId("place").textContent = `${position + 1} of ${matches.length}`;
  byId("previous").disabled = position === 0;
  byId("next").disabled = position === matches.length - 1;
  if (!byId("viewer").open) byId("viewer").showModal();
  focus(leastSure);
}

models.forEach(({ name }, index) => filters.model.add(new Option(name, index)));
byId("filters").oninput = refresh;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("models").tBodies[0].onclick = ({ target }) => {
  const { model } = target.closest("tr").dataset;
  setFilters({ model: model === filters.model.value ? "" : model });
};
byId("more").onclick = addCards;
byId("previous").onclick = () => view(viewed - 1);
byId("next").onclick = () => view(viewed + 1);
byId("close").onclick = () => byId("viewer").close();
byId("outlines").onchange = ({ target }) => byId("stage").classList.toggle("bare", !target.checked);
document.onkeydown = ({ key }) => {
  const control = { ArrowLeft: "previous", ArrowRight: "next", o: "outlines", O: "outlines" }[key];
  if (control && byId("viewer").open) byId(control).click();
};
refresh();
