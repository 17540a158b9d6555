
const kept = memory(`distrec-teach:${data.key}`, []);
const examples = kept.load(); // each a name, the scene's source, and a box or a polygon
const stage = new Stage(byId("stage"));
const marks = svg("g");
const sceneOf = ({ source }) => data.scenes.find((scene) => scene.source === source);
const outlineOf = ({ box, polygon }) => polygon ?? cornersOf(box);
const nameOf = ({ name }) => name.trim().normalize();
const names = () => [...new Set(examples.map(nameOf))].filter(Boolean);

// A JSON string or list is also YAML.
function yamlText() {
  const view = ({ source, box, polygon }) =>
    `    - picture: ${JSON.stringify(source)}\n      ${box ? "box" : "polygon"}: ${JSON.stringify(box ?? polygon).replaceAll(",", ", ")}\n`;
  const model = (name) => `${JSON.stringify(name)}:\n  views:\n${examples.filter((each) => nameOf(each) === name).map(view).join("")}`;
  return names().map(model).join("");
}

function changed() {
  const unnamed = examples.filter((each) => !nameOf(each)).length;
  const summary = unnamed ? `${counted(unnamed, "example")} still to name.` : `${counted(names().length, "model")}, ${counted(examples.length, "view")}.`;
  byId("status").textContent = summary + (kept.save(examples) ? "" : " This browser will not keep them over a reload.");
  byId("save").disabled = !examples.length;
  byId("names").replaceChildren(...names().map((name) => new Option(name)));
  byId("yaml").textContent = yamlText();
  marks.replaceChildren(...examples.filter((each) => sceneOf(each) === stage.scene).map((each) => marked(outlineOf(each), "")));
}

function addRow(example) {
  const scene = sceneOf(example);
  const [x, y, width, height] = boxAround(outlineOf(example));
  const around = (margin) => [x - margin * width, y - margin * height, (1 + 2 * margin) * width, (1 + 2 * margin) * height];
  const thumb = svg("svg", { viewBox: around(0.1).join(" ") }, [scene ? image(scene.picture, frameOf(scene)) : "", marked(outlineOf(example), "")]);
  const visit = () => scene && (showScene(data.scenes.indexOf(scene)), stage.look(around(1)));
  const input = html("input", { type: "text", list: "names", required: "", placeholder: "name", "aria-label": "name", value: example.name });
  const remove = () => {
    examples.splice(examples.indexOf(example), 1);
    row.remove();
    stage.element.focus();
    changed();
  };
  const row = html("li", {}, [button(thumb, visit, { class: "thumb", "aria-label": "show" }), input, button("✕", remove, { "aria-label": "remove" })]);
  input.oninput = () => {
    example.name = input.value;
    changed();
  };
  input.onkeyup = ({ key }) => key === "Enter" && input.value && stage.element.focus();
  byId("examples").prepend(row);
  return input;
}

function showScene(index) {
  if (!data.scenes[index]) return;
  byId("scene").selectedIndex = index;
  stage.show(data.scenes[index], [marks]);
  changed();
}

function useTool(tool) {
  stage.use(tool || null);
  for (const choice of byId("tools").children) choice.setAttribute("aria-pressed", choice.value === tool);
  stage.element.focus();
}

stage.onDrawn = (shape) => {
  examples.push({ name: "", source: stage.scene.source, ...shape });
  addRow(examples.at(-1)).focus();
  changed();
};
byId("scene").append(...data.scenes.map(({ name }) => new Option(name)));
byId("scene").onchange = ({ target }) => showScene(target.selectedIndex);
byId("previous").onclick = () => showScene(byId("scene").selectedIndex - 1);
byId("next").onclick = () => showScene(byId("scene").selectedIndex + 1);
for (const choice of byId("tools").children) choice.onclick = () => useTool(choice.value);
byId("save").onclick = () => {
  const unnamed = [...byId("examples").querySelectorAll("input")].find(({ value }) => !value.trim());
  if (unnamed) unnamed.focus();
  else download("models.yaml", yamlText());
};
document.onkeydown = (event) => {
  if (!isShortcut(event) || stage.handle(event)) return;
  const tool = { b: "box", p: "polygon", v: "" }[event.key.toLowerCase()];
  if (tool !== undefined) useTool(tool);
  byId({ PageUp: "previous", PageDown: "next" }[event.key])?.click();
};
examples.forEach(addRow);
showScene(0);
useTool("box");
