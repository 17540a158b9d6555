// The filters, and the cards of what passes them.

const CARDS_AT_ONCE = 48;
const ORDERS = {
  doubt: (instance) => Math.abs(instance.score - thresholdOf(instance)),
  rising: ({ score }) => score,
  falling: ({ score }) => -score,
  name: () => 0,
};

let matches = []; // what passes the filters: each a scene and its instances that pass, with the first in the order
const scoreRange = () => [Number(filters.low.value || 0), Number(filters.high.value || 1)];
const showsInstances = () => !["scenes", "empty"].includes(filters.view.value);

function findMatches() {
  const [[low, high], view, rank] = [scoreRange(), filters.view.value, ORDERS[filters.order.value]];
  const passes = (each) => isChosenModel(each.model) && each.score >= low && each.score <= high
    && (view === "stored" || isKept(each) === (view !== "dropped"));
  const found = scenes.flatMap((scene) => {
    if (view === "empty") return scene.instances.some(isKept) ? [] : [{ scene, instances: [] }];
    const instances = scene.instances.filter(passes);
    if (view !== "scenes") return instances.map((first) => ({ scene, instances: [first], first }));
    return instances.length ? [{ scene, instances, first: instances.reduce((a, b) => (rank(b) < rank(a) ? b : a)) }] : [];
  });
  return view === "empty" ? found : found.sort((a, b) => rank(a.first) - rank(b.first));
}

function instanceCard({ scene, first: instance }, open) {
  const state = !isKept(instance) ? "under the threshold"
    : defectsOf(instance) || (instance.visible < 1 ? `${percent(instance.visible)} visible` : "");
  open.append(
    pairedPictures(scene, instance),
    line(models[instance.model].name, html("b", {}, [instance.score.toFixed(2)])),
    line(scene.name, state, "quiet"));
  return html("div", { class: `card ${isKept(instance) ? "" : "under"}` }, [open, verdictButtons(scene, instance)]);
}

function sceneCard({ scene, instances }, open) {
  const found = scene.instances.filter(isKept).length;
  const summary = !found ? "nothing found" : instances.length === found ? `${found} found` : `${instances.length} of ${found} pass the filter`;
  open.append(scenePicture(scene, instances), line(scene.name, html("span", { class: "quiet" }, [summary + andStrangers(scene)])));
  return html("div", { class: "card" }, [open]);
}

function addCards() {
  const start = byId("cards").children.length;
  const card = showsInstances() ? instanceCard : sceneCard;
  byId("cards").append(...matches.slice(start, start + CARDS_AT_ONCE).map((match, offset) =>
    card(match, button("", () => openViewer(start + offset), { class: "open" }))));
  byId("more").hidden = start + CARDS_AT_ONCE >= matches.length;
  showVerdicts(byId("cards"));
}

function focusCard(position) {
  if (!matches[position]) return;
  while (byId("cards").children.length <= position) addCards();
  const card = byId("cards").children[position];
  card.firstChild.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

async function cardKey(event) {
  const card = event.target.closest(".card");
  const position = [...byId("cards").children].indexOf(card);
  const columns = getComputedStyle(byId("cards")).gridTemplateColumns.split(" ").length;
  const [right, down] = ARROWS[event.key] ?? [];
  const verdict = showsInstances() && VERDICT_KEYS[event.key.toLowerCase()];
  if (!isShortcut(event) || (right === undefined && !verdict)) return;
  event.preventDefault();
  if (!verdict) focusCard(position + right + down * columns);
  else if (await judge(matches[position].scene, matches[position].first, verdict)) focusCard(position + 1);
}

function refresh() {
  matches = findMatches();
  const isPartial = filters.view.value === "empty" && triedStep === null && matches.length < data.empty;
  byId("matches").textContent = isPartial
    ? `${matches.length} of the ${counted(data.empty, "scene")} with nothing found.`
    : `${counted(matches.length, showsInstances() ? "instance" : "scene")}.`;
  const top = byId("gallery").getBoundingClientRect().top;
  if (top < 0) scrollBy(0, top);
  byId("cards").replaceChildren();
  byId("cards").classList.toggle("wide", !showsInstances());
  addCards();
  drawOverview();
}

function setFilters(values) {
  for (const [name, value] of Object.entries(values)) filters[name].value = value;
  refresh();
}

function setUpGallery() {
  models.forEach(({ name }, index) => filters.model.add(new Option(name, index)));
  byId("filters").oninput = refresh;
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("more").onclick = () => focusCard(byId("cards").children.length);
  byId("cards").onkeydown = cardKey;
}
