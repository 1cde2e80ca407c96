// Fills the page in, and wires its controls and keys.

const MARKS_HELP = "~ may be off by over a fifth";

/** @type {{name: string, title: string, help: string, render: (view: HTMLElement) => void}[]} */
const VIEWS = [
  { name: "flame", title: "Flame graph", render: renderFlame, help: "Click or arrows select · click again or Enter zooms · Esc resets" },
  { name: "tree", title: "Tree", render: renderTree, help: "↑ ↓ select · → opens · ← closes" },
  { name: "flat", title: "Functions", render: renderFlat, help: "↑ ↓ select" },
  { name: "source", title: "Source", render: renderSource, help: "Of all paths and threads" },
  ...data.lists.map(list => ({
    name: list.name, title: list.name, help: list.name === "stalls" ? "Click or Enter shows the path" : "Of all threads",
    render: (/** @type {HTMLElement} */ view) => renderList(view, list),
  })),
];

const darkScheme = matchMedia("(prefers-color-scheme: dark)");

function describeFinds() {
  if (!state.search.trim()) return "";
  const functions = tree.functions.filter(tally => found[tally.fn]);
  if (functions.length === 0) return "None found";
  const self = functions.reduce((sum, tally) => sum + tally.self[metric], 0);
  const whole = tree.root.total[metric];
  return `${functions.length} found: ${formatPercent(tree.totalOf(found, metric), whole)} with callees, ${formatPercent(self, whole)} self`;
}

function render(showsSelection = false) {
  const focused = document.activeElement;
  const wasInView = focused?.closest("#view, #details");
  const refocus = focused?.closest("#view tbody") ? "current-row" : wasInView ? focused?.id : "";
  const view = VIEWS.find(one => one.name === state.view) ?? VIEWS[0];
  document.documentElement.dataset.theme = state.theme || (darkScheme.matches ? "dark" : "light");
  for (const one of VIEWS) byId(`tab-${one.name}`).ariaSelected = String(one === view);
  control("thread").value = state.thread;
  control("metric").value = data.metrics[metric].name;
  byId("metric").querySelectorAll("option").forEach((option, index) => { option.disabled = !hasMetric(index); });
  control("search").value = state.search;
  byId("found").textContent = describeFinds();
  byId("help").textContent = `${view.help} · 1–${VIEWS.length} views · / search · t theme · ${MARKS_HELP}`;
  byId("tooltip").hidden = true;
  renderTimeline(byId("timeline"));
  view.render(byId("view"));
  renderDetails(byId("details"));
  if (showsSelection) document.querySelector("#view [aria-selected=true], #selected-box")?.scrollIntoView({ block: "nearest" });
  if (refocus) document.getElementById(refocus)?.focus({ preventScroll: refocus === "flame" });
  // The element that had the focus may be gone.
  if (wasInView && document.activeElement === document.body) focusView();
}

function focusView() {
  const target = document.querySelector("#flame, #current-row") ?? document.querySelector("#view [tabindex]") ?? byId("view");
  if (target instanceof HTMLElement) target.focus({ preventScroll: state.view === "flame" });
}

/** The largest comes first, and then each in turn. */
function selectNextFind() {
  const finds = tree.functions.filter(tally => found[tally.fn]).sort((a, b) => b.total[metric] - a.total[metric]);
  const current = finds.findIndex(tally => tally.fn === decodePath(state.path).fn);
  if (finds.length > 0) selectFunction(finds[(current + 1) % finds.length].fn);
}

function switchTheme() {
  update({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  const view = VIEWS[Number(event.key) - 1];
  if (event.key === "Escape") {
    update(state.search ? { search: "" } : state.zoom ? { zoom: "" } : { range: "" });
    focusView();
  } else if (isTyping) {
    if (event.key !== "Enter") return;
    if (event.target === byId("search")) selectNextFind();
    else focusView();
  } else if (event.key === "/") {
    event.preventDefault();
    control("search").focus();
  } else if (event.key === "t") {
    switchTheme();
  } else if (view) {
    update({ view: view.name });
  }
}

function fillHeader() {
  document.title = `${data.title} · callcap`;
  byId("title").textContent = data.title;
  byId("summary").textContent = data.summary.split(" | ").slice(data.isDiff ? 0 : 1).join(" · ");
  byId("warnings").append(
    ...data.warnings.map(text => element("li", { className: "warning" }, `Warning: ${text}`)),
    ...data.notes.map(text => element("li", {}, `Note: ${text}`)),
    ...(data.filters.length > 0 ? [element("li", {}, `Filters: ${data.filters.join(" ")}`)] : []));
  byId("tabs").append(...VIEWS.map(({ name, title }) =>
    element("button", { id: `tab-${name}`, role: "tab", onclick: () => update({ view: name }) }, title)));
  const threads = [...new Set(data.trees.map(one => one.thread))];
  byId("thread").append(new Option("All", ""), ...threads.map(name => new Option(name, name)));
  byId("metric").append(...data.metrics.map(({ name }) => new Option(name, name)));
}

fillHeader();
byId("thread").onchange = () => update({ thread: control("thread").value });
byId("metric").onchange = () => update({ metric: control("metric").value });
byId("search").oninput = () => update({ search: control("search").value });
byId("theme").onclick = switchTheme;
darkScheme.onchange = () => render();
addEventListener("keydown", onKey);
addEventListener("resize", () => render());
addEventListener("popstate", () => { readFragment();
render(true); });
readFragment();
render();
