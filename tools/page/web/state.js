// What the reader has chosen. It lives in the URL's fragment, so a link or a reload keeps it.

const DEFAULT_STATE = { view: "flame", thread: "", metric: "", search: "", zoom: "", path: "", sort: "", theme: "" };
const state = { ...DEFAULT_STATE };

/** @typedef {keyof typeof DEFAULT_STATE} StateKey */
const STATE_KEYS = /** @type {StateKey[]} */ (Object.keys(DEFAULT_STATE));

let tree = new Tree("");
let metric = 0;
/** @type {boolean[]} By function: whether the search finds it. */
let found = [];

function readFragment() {
  const fields = new URLSearchParams(location.hash.slice(1));
  for (const key of STATE_KEYS) state[key] = fields.get(key) ?? DEFAULT_STATE[key];
  if (!data.trees.some(one => one.thread === state.thread)) state.thread = "";
  deriveFromState();
}

function deriveFromState() {
  if (tree.thread !== state.thread) tree = new Tree(state.thread);
  metric = Math.max(0, data.metrics.findIndex(one => one.name === state.metric));
  const wanted = state.search.trim().toLowerCase();
  found = data.functions.map(one => wanted !== "" && one.name.toLowerCase().includes(wanted));
}

/** @param {Partial<typeof DEFAULT_STATE>} changes */
function update(changes) {
  Object.assign(state, changes);
  deriveFromState();
  const changed = STATE_KEYS.filter(key => state[key] !== DEFAULT_STATE[key]);
  const fragment = `#${new URLSearchParams(changed.map(key => [key, state[key]]))}`;
  // Back undoes a change of view or zoom, but not each key press.
  if ("view" in changes || "zoom" in changes) history.pushState(null, "", fragment);
  else history.replaceState(null, "", fragment);
  render();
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
