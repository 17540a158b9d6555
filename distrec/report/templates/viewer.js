// One whole scene, with all its instances.

const SMALL_IN_SCENE = 12; // the viewer zooms in on an object whose card is under 1/12 of the scene
const stage = new Stage(byId("stage"));
const [closeUpLayer, missLayer] = [svg("g"), svg("g")];

let viewed = 0; // index into matches
let chosen = null; // an instance of that scene
let members = []; // by row: an instance, its outline and its line in the list

const numbered = ({ index, model }) => models[model].name + (index === null ? "" : ` (${index})`);

function factsOf(instance) {
  const [x, y, angle, scale] = instance.pose;
  const [coverage, fitError] = instance.fit;
  return {
    model: models[instance.model].name,
    instance: instance.index ?? "under the run's threshold",
    score: instance.score.toFixed(3),
    centre: `${x}, ${y} px`,
    pose: `${angle}°, scale ${scale}${instance.mirrored ? ", mirrored" : ""}`,
    visible: percent(instance.visible) + (instance.cut ? ", cut by the frame" : ""),
    "lies under": instance.under.map((row) => numbered(members[row].instance)).join(", ") || "no instance",
    overlaps: instance.overlaps.map((row) => numbered(members[row].instance)).join(", "),
    "may be": instance.runnerUp,
    defects: defectsOf(instance),
    evidence: `${percent(coverage)} found, ${fitError} px off`,
    cue: instance.cues,
  };
}

function lookAt({ window: [x, y, side] }) {
  const isSmall = SMALL_IN_SCENE * side < Math.max(stage.scene.width, stage.scene.height);
  stage.look(isSmall ? [x - 2 * side, y - 2 * side, 5 * side, 5 * side] : frameOf(stage.scene));
}

function choose(instance) {
  chosen = instance;
  for (const member of members) {
    member.outline.classList.toggle("focus", member.instance === chosen);
    member.outline.classList.toggle("occluder", Boolean(chosen?.under.includes(member.instance.row)));
    member.line.classList.toggle("chosen", member.instance === chosen);
  }
  closeUpLayer.replaceChildren(chosen?.closeUp ? image(chosen.closeUp.picture, chosen.closeUp.box) : "");
  byId("chosen").replaceChildren(...(chosen ? [pairedPictures(stage.scene, chosen), verdictButtons(stage.scene, chosen)] : []));
  const facts = Object.entries(chosen ? factsOf(chosen) : {}).filter(([, fact]) => fact !== "");
  byId("facts").replaceChildren(...facts.flatMap(([name, fact]) => [html("dt", {}, [name]), html("dd", {}, [fact])]));
  showVerdicts(byId("chosen"));
}

function chooseNext(step) {
  const member = members.at(chosen ? (chosen.row + step) % members.length : 0);
  if (!member) return;
  choose(member.instance);
  lookAt(member.instance);
}

function showMisses() {
  const misses = missesOf(stage.scene);
  missLayer.replaceChildren(...misses.map(([, { box }]) => marked(cornersOf(box), "miss")));
  byId("misses").replaceChildren(...misses.map(([key, { model }]) => {
    const remove = () => {
      delete verdicts[key];
      verdictsChanged();
      showMisses();
      stage.element.focus();
    };
    return html("p", { class: "row name" }, [`Missed: ${model}`, button("Remove", remove, { class: "push" })]);
  }));
}

function markMisses(isOn) {
  stage.use(isOn ? "box" : null);
  byId("miss").ariaPressed = isOn;
  stage.element.focus();
}

function view(position) {
  if (!matches[position]) return;
  viewed = position;
  const { scene, first } = matches[position];
  members = [];
  for (const instance of scene.instances) {
    const pick = () => (choose(instance), lookAt(instance));
    const entry = button("", pick, { class: `line ${isKept(instance) ? "" : "quiet"}`, style: `--colour: ${models[instance.model].colour}` });
    entry.append(...line(numbered(instance), instance.score.toFixed(2)).children);
    members[instance.row] = { instance, outline: outline(instance), line: entry };
  }
  stage.show(scene, [closeUpLayer, strangersIn(scene), ...scene.instances.map(({ row }) => members[row].outline), missLayer]);
  if (showsInstances()) lookAt(first);
  byId("members").replaceChildren(...members.map((member) => member.line));
  byId("scene-name").textContent = scene.name;
  byId("scene-note").textContent = `${scene.width} × ${scene.height} px, ${counted(scene.instances.filter(isKept).length, "instance")}`
    + andStrangers(scene) + (scene.note ? `. No picture: ${scene.note}` : "");
  byId("place").textContent = `${position + 1} of ${matches.length}`;
  byId("previous").disabled = position === 0;
  byId("next").disabled = position === matches.length - 1;
  if (!byId("viewer").contains(document.activeElement) || document.activeElement.disabled) stage.element.focus();
  choose(first);
  showMisses();
}

// The open viewer is a step in the history, so that Back closes it.
function openViewer(position) {
  history.pushState("viewer", "");
  byId("viewer").showModal();
  view(position);
}

async function viewerKey(event) {
  if (!isShortcut(event) || stage.handle(event)) return;
  const key = event.key.toLowerCase();
  const control = { arrowleft: "previous", arrowright: "next", o: "outlines", m: "miss" }[key];
  const step = { arrowup: -1, arrowdown: 1 }[key];
  const leavesTool = key === "escape" && stage.tool;
  if (!(control || step || leavesTool || (chosen && VERDICT_KEYS[key]))) return;
  event.preventDefault();
  if (control) byId(control).click();
  else if (step) chooseNext(step);
  else if (leavesTool) markMisses(false);
  else if (await judge(stage.scene, chosen, VERDICT_KEYS[key])) {
    if (!showsInstances()) chooseNext(1);
    else if (chosen === matches[viewed].first) view(viewed + 1);
  }
}

function setUpViewer() {
  stage.onPick = (target) => choose(members.find((member) => member.outline.contains(target))?.instance ?? chosen);
  stage.onDrawn = async ({ box }) => {
    markMisses(false);
    await addMiss(stage.scene, box, models[chosen?.model ?? (filters.model.value || 0)].name);
    showMisses();
  };
  byId("previous").onclick = () => view(viewed - 1);
  byId("next").onclick = () => view(viewed + 1);
  byId("miss").onclick = () => markMisses(!stage.tool);
  byId("close").onclick = () => byId("viewer").close();
  byId("outlines").onchange = ({ target }) => byId("stage").classList.toggle("bare", !target.checked);
  byId("viewer").onkeydown = viewerKey;
  byId("viewer").onclose = () => {
    markMisses(false);
    if (history.state === "viewer") history.back();
    focusCard(viewed);
  };
  history.scrollRestoration = "manual";
  history.replaceState(null, ""); // a reload finds the viewer closed
  onpopstate = () => {
    if (history.state === "viewer") return;
    byId("naming").close();
    byId("viewer").close();
  };
}
