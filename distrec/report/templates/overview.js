// The models' table, the histogram and the threshold. Their counts cover the whole run.

const STEPS = 100; // of the slider, from a score of 0 to 1
const LOWEST_STEP = 5; // nothing under it is stored
const BINS = 20;
const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
const filters = byId("filters").elements;
const modelRows = () => [...byId("models").tBodies[0].rows];

let triedStep = null; // where the user has put the slider
const thresholdOf = ({ model }) => (triedStep === null ? models[model].threshold : triedStep / STEPS);
const isKept = (instance) => instance.score >= thresholdOf(instance);
const isChosenModel = (model) => filters.model.value === "" || model === Number(filters.model.value);

function drawOverview() {
  const bins = Array.from({ length: BINS }, () => ({ kept: 0, dropped: 0 }));
  let [added, dropped, total] = [0, 0, 0];
  for (const [model, step, wasKept, count] of data.steps) {
    if (!isChosenModel(model)) continue;
    const isKeptNow = triedStep === null ? wasKept : step >= triedStep;
    bins[Math.min(Math.floor((step * BINS) / STEPS), BINS - 1)][isKeptNow ? "kept" : "dropped"] += count;
    if (isKeptNow) total += count;
    if (isKeptNow && !wasKept) added += count;
    if (wasKept && !isKeptNow) dropped += count;
  }
  drawHistogram(bins);
  const effects = [added && `adds ${added.toLocaleString("en")}`, dropped && `drops ${dropped.toLocaleString("en")}`].filter(Boolean);
  byId("effect").textContent = triedStep === null
    ? "Move the slider to try another threshold."
    : `--min-score ${triedStep / STEPS} ${effects.join(" and ") || "changes nothing"}, which makes ${counted(total, "instance")}.`;
  byId("reset").hidden = triedStep === null;
  byId("threshold").value = triedStep ?? STEPS * models[filters.model.value || 0].threshold;
  for (const row of modelRows()) row.classList.toggle("chosen", row.dataset.model === filters.model.value);
}

function drawHistogram(bins) {
  const tallest = Math.max(1, ...bins.map(({ kept, dropped }) => kept + dropped));
  byId("histogram-of").textContent = filters.model.value === "" ? "of all models" : `of ${models[filters.model.value].name}`;
  bins.forEach((counts, bin) => {
    const [column, total] = [byId("histogram").children[bin], counts.kept + counts.dropped];
    const range = { low: bin / BINS, high: (bin + 1) / BINS };
    const part = (kind) => html("i", { class: kind, style: `height: ${total && (100 * Math.sqrt(total / tallest) * counts[kind]) / total}%` });
    const isChosen = String(scoreRange()) === String(Object.values(range));
    column.replaceChildren(total ? compact(total) : "", part("dropped"), part("kept"));
    column.classList.toggle("chosen", isChosen);
    column.title = column.ariaLabel = `${range.low} to ${range.high}: ${counted(total, "instance")}`;
    column.tabIndex = total ? 0 : -1;
    column.onclick = () => setFilters(isChosen ? { low: 0, high: 1 } : { ...range, view: "stored" });
  });
}

function sortModels(heading) {
  const isNumber = heading.classList.contains("number");
  const isRising = heading.ariaSort ? heading.ariaSort === "descending" : !isNumber;
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const number = (row) => Number(text(row).replaceAll(",", ""));
  const order = isNumber ? (a, b) => number(a) - number(b) : (a, b) => text(a).localeCompare(text(b), "en", { numeric: true });
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = isRising ? "ascending" : "descending";
  byId("models").tBodies[0].append(...modelRows().sort((a, b) => (isRising ? order(a, b) : order(b, a))));
}

function setUpOverview() {
  const tryStep = (step) => {
    triedStep = step;
    refresh();
  };
  byId("histogram").append(...Array.from({ length: BINS }, () => button("", null, { class: "bin" })));
  byId("threshold").oninput = ({ target }) => tryStep(Math.max(Number(target.value), LOWEST_STEP));
  byId("reset").onclick = () => tryStep(null);
  byId("search").oninput = ({ target }) => {
    for (const row of modelRows()) row.hidden = !models[row.dataset.model].name.toLowerCase().includes(target.value.toLowerCase());
  };
  for (const sorter of byId("models").tHead.querySelectorAll("button")) sorter.onclick = () => sortModels(sorter.parentNode);
  byId("models").tBodies[0].onclick = ({ target }) => {
    const { model } = target.closest("tr").dataset;
    setFilters({ model: model === filters.model.value ? "" : model });
  };
}
