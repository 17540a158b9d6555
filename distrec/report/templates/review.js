// The user's verdicts. Each is kept as it is saved: a scene, a model, a box, and what was said of it.

const keptVerdicts = memory(`distrec-review:${data.key}`, {});
const verdicts = keptVerdicts.load();
const VERDICT_KEYS = { a: "accept", r: "reject", n: "rename", u: "undo" };
const keyOf = (scene, instance) => `${instance.row} ${scene.name}`;

function showVerdicts(root = document) {
  for (const controls of root.querySelectorAll(".verdicts")) {
    const { verdict = "", name } = verdicts[controls.dataset.key] ?? {};
    for (const choice of controls.children) choice.setAttribute("aria-pressed", choice.value === verdict);
    controls.lastChild.textContent = name ?? "Rename";
    controls.parentNode.dataset.verdict = verdict;
  }
}

function verdictsChanged() {
  const count = Object.keys(verdicts).length;
  const advice = count ? `${counted(count, "verdict")}, for: distrec learn RUN --review review.json -o FOLDER` : "No verdicts yet.";
  byId("progress").textContent = advice + (keptVerdicts.save(verdicts) ? "" : " This browser will not keep them over a reload.");
  byId("save").disabled = !count;
  showVerdicts();
}

// Resolves to a model's name, or to nothing if the user thinks better of it.
function askName(suggestion) {
  byId("name").value = suggestion;
  byId("naming").returnValue = "";
  byId("naming").showModal();
  return new Promise((resolve) => (byId("naming").onclose = ({ target }) => resolve(target.returnValue && byId("name").value)));
}

// Resolves to whether a verdict was given.
async function judge(scene, instance, wanted) {
  const [key, model] = [keyOf(scene, instance), models[instance.model].name];
  const name = wanted === "rename" ? await askName(verdicts[key]?.name ?? model) : model;
  if (!name) return false;
  const verdict = wanted === "rename" && name === model ? "accept" : wanted;
  if (verdict === "undo") delete verdicts[key];
  else verdicts[key] = { scene: scene.name, model, box: instance.box, score: instance.score, verdict, ...(name !== model && { name }) };
  verdictsChanged();
  return verdict !== "undo";
}

function verdictButtons(scene, instance) {
  const key = keyOf(scene, instance);
  const choice = ([value, label]) => {
    const give = () => judge(scene, instance, verdicts[key]?.verdict === value ? "undo" : value);
    return button(label, give, { value, class: value, tabindex: -1 });
  };
  return html("div", { class: "verdicts", "data-key": key }, Object.entries({ accept: "Accept", reject: "Reject", rename: "Rename" }).map(choice));
}

const missesOf = (scene) => Object.entries(verdicts).filter(([, each]) => each.verdict === "miss" && each.scene === scene.name);

async function addMiss(scene, box, suggestion) {
  const model = models.length === 1 ? models[0].name : await askName(suggestion);
  if (model) verdicts[`${box} ${scene.name}`] = { scene: scene.name, model, box, verdict: "miss" };
  verdictsChanged();
}

function setUpReview() {
  byId("name").append(...models.map(({ name }) => new Option(name, name)));
  byId("name").onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    byId("named").click();
  };
  byId("save").onclick = () => {
    const lines = Object.values(verdicts).map((each) => ` ${JSON.stringify(each)}`);
    download("review.json", `{"distrec_review": 1, "verdicts": [\n${lines.join(",\n")}\n]}\n`);
  };
  verdictsChanged();
}
