// The pane for the selected function: its numbers, its histogram, its callers and its callees.

const MOST_NEIGHBOURS = 12;

/** @param {Tally} tally @returns {string[][]} */
function factsAbout(tally) {
  const facts = columns().map(column => [column.title, column.text(tally)]);
  facts[data.isDiff ? 1 : 0][1] += ` (${formatPercent(tally.total[metric], tree.root.total[metric])})`;
  return tally.fn < 0 ? facts.slice(0, data.isDiff ? 3 : 1) : facts;
}

/** @param {string} heading @param {Tally[]} tallies @param {(fn: number) => void} go @param {"self" | "total"} scope */
function neighbourTable(heading, tallies, go, scope = "total") {
  if (tallies.length === 0) return [];
  const rows = [...tallies].sort((a, b) => weightOf(b, scope) - weightOf(a, scope)).slice(0, MOST_NEIGHBOURS).map(tally =>
    actionRow(element("tr", {},
      element("td", { className: "name", title: tally.name }, ...wrappable(tally.name)),
      element("td", { className: "number" }, (data.isDiff ? `${formatAmount(tally[scope][OLD + metric], data.metrics[metric].unit)} → ` : "") +
        formatValue(tally, scope, metric)),
      element("td", { className: "number" }, formatCalls(tally.calls))), () => go(tally.fn)));
  const more = tallies.length > rows.length ? [element("p", {}, `and ${tallies.length - rows.length} more`)] : [];
  return [element("h3", {}, heading), element("table", { ariaLabel: heading }, element("tbody", {}, ...rows)), ...more];
}

/** The selected path's own caller if it is this one, or else the heaviest such call. @param {Path} from @param {number} fn */
function selectCaller(from, fn) {
  const call = from.parent?.fn === fn ? from : tree.heaviestPath(metric, path => path.fn === from.fn && path.parent?.fn === fn);
  select(call.parent ?? call);
}

/** @param {Path} from @param {number} fn */
function selectCallee(from, fn) {
  select(from.children.find(child => child.fn === fn) ?? tree.heaviestPath(metric, path => path.fn === fn && path.parent?.fn === from.fn));
}

/** @param {Tally} tally */
function histogramOf({ fn, flags }) {
  const own = data.histograms.filter(one => one.fn === fn);
  const calls = data.trees.filter(one => !one.isOld && isOfChosenThread(one))
    .reduce((sum, one) => one.fn.reduce((more, other, index) => more + (other === fn ? one.self[CALLS]?.[index] ?? 0 : 0), sum), 0);
  // That of all threads is also that of a thread which has made all the calls.
  const histogram = own.find(one => one.thread === state.thread) ?? own.find(one => !one.thread && one.calls === calls);
  const heading = element("h3", {}, data.isDiff ? "Durations in the new run" : state.range ? "Durations in the whole run" : "Durations");
  if (!histogram) {
    const hasHooks = !(flags & LIBRARY) && data.functions[fn].name[0] !== "[";
    const mode = TIME < 0 ? "in mode adaptive, " : "";
    return hasHooks && !data.isDiff ? [heading, element("p", {}, `For percentiles, record ${mode}with --time '${data.functions[fn].pattern}'.`)] : [];
  }
  const { rows } = histogram.tables[0];
  const tallest = Math.max(...rows.map(row => Number(row[2])));
  const bars = rows.map(([from, calls, percent]) =>
    element("tr", {}, element("td", { className: "number" }, `from ${from}`), meterCell(Number(percent), tallest, calls)));
  const [percentiles, ...more] = histogram.prose;
  return [heading, element("p", {}, percentiles.slice(percentiles.lastIndexOf("p50")).replace(/ (?=[num]?s\b)/g, "\u00a0")),
    element("table", { className: "histogram", ariaLabel: "Durations" }, element("tbody", {}, ...bars)), ...more.map(text => element("p", {}, text))];
}

/** @param {HTMLElement} pane */
function renderDetails(pane) {
  const path = decodePath(state.path);
  const everywhere = tree.functions.find(tally => tally.fn === path.fn);
  if (!everywhere) {
    pane.replaceChildren(element("p", {}, "Select a function to see its callers and callees."),
      ...neighbourTable(data.isDiff ? "Largest changes" : metric === CALLS ? "Most calls" : `Most self ${data.metrics[metric].name}`, tree.functions, selectFunction, "self"));
    return;
  }
  const { name, full } = data.functions[path.fn];
  const hasOtherPaths = tree.paths.some(other => other.fn === path.fn && other !== path);
  pane.replaceChildren(
    element("h2", {}, ...wrappable(name)),
    element("p", { className: "signature" }, ...wrappable(full === name ? "" : full)),
    element("p", {}, ...wrappable(placeOf(path.fn))),
    ...(hasOtherPaths && state.view !== "flat" ? [element("h3", {}, "On this path"), factList(factsAbout(path))] : []),
    element("h3", {}, "On all paths"), factList(factsAbout(everywhere)),
    ...histogramOf(everywhere),
    ...neighbourTable("Callers", tree.callersOf(path.fn), fn => selectCaller(path, fn)),
    ...neighbourTable("Callees", tree.calleesOf(path.fn), fn => selectCallee(path, fn)));
}
