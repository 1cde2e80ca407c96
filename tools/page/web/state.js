// What the reader has chosen. It lives in the URL's fragment, so a link or a reload keeps it.

const DEFAULT_STATE = { view: "flame", thread: "", range: "", metric: "", search: "", zoom: "", path: "", sort: "", theme: "" };
const state = { ...DEFAULT_STATE };
/** @typedef {keyof typeof DEFAULT_STATE} StateKey */
const STATE_KEYS = /** @type {StateKey[]} */ (Object.keys(DEFAULT_STATE));
/** Browsers list every address that a page has had, so it waits for a pause in the typing. */
const PAUSE_MS = 1000;

let tree = new Tree([]);
let treeIsFor = "";
let metric = 0;
/** @type {boolean[]} By function: whether the search finds it. */
let found = [];
let pendingAddress = 0;

function readFragment() {
  clearTimeout(pendingAddress);
  const fields = new URLSearchParams(location.hash.slice(1));
  for (const key of STATE_KEYS) state[key] = fields.get(key) ?? DEFAULT_STATE[key];
  if (!data.trees.some(one => one.thread === state.thread)) state.thread = "";
  if (data.timeline.lanes.length === 0 || !(chosenRange()[0] < chosenRange()[1])) state.range = "";
  deriveFromState();
}

function chosenRange() {
  return state.range.split(",").map(Number);
}

/** @param {{thread: string}} one */
function isOfChosenThread(one) {
  return !state.thread || one.thread === state.thread;
}

/** A range has only what samples can tell. @param {number} index */
function hasMetric(index) {
  return index >= 0 && (!state.range || [TIME, CPU, WAIT].includes(index));
}

function deriveFromState() {
  const wantedTree = `${state.range} ${state.thread}`;
  if (treeIsFor !== wantedTree) {
    tree = new Tree(state.range ? [treeOfRange(data.timeline.lanes.filter(isOfChosenThread), chosenRange())] : data.trees.filter(isOfChosenThread));
  }
  treeIsFor = wantedTree;
  metric = [state.metric, data.mainMetric].map(name => data.metrics.findIndex(one => one.name === name)).find(hasMetric) ?? 0;
  // A range may hold nothing but waiting.
  if (state.range && metric === CPU && !state.metric && tree.root.total[CPU] < tree.root.total[TIME] / 100) metric = TIME;
  // What stands in a template's arguments or among the parameters is not what a function is.
  const wanted = state.search.trim().toLowerCase();
  found = data.functions.map(one => wanted !== "" && `${one.name}\n${one.pattern}`.toLowerCase().includes(wanted));
}

function fragment() {
  const changed = STATE_KEYS.filter(key => state[key] !== DEFAULT_STATE[key]);
  return `#${new URLSearchParams(changed.map(key => [key, state[key]]))}`;
}

/** @param {Partial<typeof DEFAULT_STATE>} changes */
function update(changes) {
  const changed = STATE_KEYS.filter(key => key in changes && changes[key] !== state[key]);
  const replace = () => history.replaceState(null, "", fragment());
  // Back undoes these.
  const isStep = changed.some(key => ["view", "zoom", "range"].includes(key));
  clearTimeout(pendingAddress);
  if (isStep) replace();
  Object.assign(state, changes);
  deriveFromState();
  const top = decodePath(state.zoom);
  if (changed.includes("path") && top.parent && !decodePath(state.path).lineage().includes(top)) state.zoom = "";
  if (isStep) history.pushState(null, "", fragment());
  else if (changed.every(key => key === "search" || key === "path")) pendingAddress = setTimeout(replace, PAUSE_MS);
  else replace();
  render(changed.some(key => ["view", "path", "thread", "range"].includes(key)));
  if (changed.includes("path")) byId("details").scrollTop = 0;
  if (state.view === "source" && changed.some(key => key === "view" || key === "path")) byId("view").scrollTop = 0;
  if (changed.includes("view")) focusView();
}

/** @param {Path} path */
function encodePath(path) {
  return path.lineage().map(one => one.fn).join(".");
}

/** @param {string} text */
function decodePath(text) {
  return tree.find(text ? text.split(".").map(Number) : []);
}

/** @param {Path} path */
function select(path) {
  update({ path: encodePath(path) });
}

/** @param {number} fn */
function selectFunction(fn) {
  select(tree.heaviestPath(metric, path => path.fn === fn));
}
