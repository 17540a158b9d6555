// Drawing instances and their models.

const { models, scenes, views } = data;
const toPixels = `scale(${1 / data.unitsPerPx})`;

const line = (left, right, kind = "") => html("span", { class: `line ${kind}` }, [html("bdi", {}, [left]), html("span", {}, [right])]);

function outline(instance) {
  const paths = ["hidden", "shown"].flatMap((part) =>
    ["rim", "ink"].map((layer) => svg("path", { class: `${part} ${layer}`, d: instance[part] })));
  for (const [kind, { path }] of Object.entries(instance.defects)) paths.push(svg("path", { class: kind, d: path }));
  const { name, colour } = models[instance.model];
  const title = svg("title", {}, [`${name} ${instance.score.toFixed(2)}`]);
  const body = svg("path", { class: "body", d: instance.body });
  return svg("g", { class: `instance ${isKept(instance) ? "" : "under"}`, color: colour, transform: toPixels }, [title, body, ...paths]);
}

const strangersIn = (scene) =>
  svg("g", { class: "strangers", transform: toPixels }, [svg("title", {}, ["no model explains this"]), svg("path", { d: scene.strangerPath })]);
const defectsOf = ({ defects }) => Object.entries(defects).map(([kind, { share }]) => `${(100 * share).toFixed(1)}% ${kind}`).join(", ");
const andStrangers = ({ strangers }) => (strangers ? `, ${counted(strangers, "stranger")}` : "");

// A scene's instances come lowest first, so drawing them in turn gives the depth order.
function scenePicture(scene, instances) {
  const drawn = svg("svg", { viewBox: frameOf(scene).join(" ") }, [image(scene.picture, frameOf(scene)), strangersIn(scene), ...instances.map(outline)]);
  return html("span", { class: "pair" }, [drawn]);
}

// The instance, and beside it the model in the same pose: its picture, or its shape if the run has none.
function pairedPictures(scene, instance) {
  const [viewBox, view, { closeUp }] = [instance.window.join(" "), views[instance.entry], instance];
  const found = closeUp ? image(closeUp.picture, closeUp.box) : image(scene.picture, frameOf(scene));
  const model = view
    ? svg("g", { transform: `matrix(${instance.matrix})` }, [image(view.picture, view.box)])
    : svg("path", { d: instance.body, transform: toPixels, fill: models[instance.model].colour });
  return html("span", { class: "pair" }, [svg("svg", { viewBox }, [found, outline(instance)]), svg("svg", { viewBox, class: "model" }, [model])]);
}
