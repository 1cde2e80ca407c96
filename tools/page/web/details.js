// The pane for the selected function: its numbers, its callers and its callees.

const MOST_NEIGHBOURS = 12;

/** @param {Tally} tally @returns {string[][]} */
function factsAbout(tally) {
  const facts = columns().map(column => [column.title, column.text(tally)]);
  facts[0][1] += ` (${formatPercent(tally.total[metric], tree.root.total[metric])})`;
  return tally.fn < 0 ? facts.slice(0, data.isDiff ? 2 : 1) : facts;
}

/** @param {string} heading @param {Tally[]} tallies @param {"self" | "total"} scope */
function neighbourTable(heading, tallies, scope = "total") {
  if (tallies.length === 0) return [];
  const { unit } = data.metrics[metric];
  const rows = [...tallies].sort((a, b) => b[scope][metric] - a[scope][metric]).slice(0, MOST_NEIGHBOURS).map(tally => {
    const go = () => select(tree.heaviestPathOf(tally.fn, metric));
    return element("tr", { tabIndex: 0, onclick: go, onkeydown: ({ key }) => { if (key === "Enter") go(); } },
      element("td", { className: "name", title: tally.name }, tally.name),
      element("td", { className: "number" }, formatAmount(tally[scope][metric], unit)),
      element("td", { className: "number" }, formatCalls(tally.calls)));
  });
  const more = tallies.length > rows.length ? [element("p", {}, `and ${tallies.length - rows.length} more`)] : [];
  return [element("h3", {}, heading), element("table", { ariaLabel: heading }, element("tbody", {}, ...rows)), ...more];
}

/** @param {HTMLElement} pane */
function renderDetails(pane) {
  const path = decodePath(state.path);
  const everywhere = tree.functions.find(tally => tally.fn === path.fn);
  if (!everywhere) {
    pane.replaceChildren(element("p", {}, "Select a function to see its callers and callees."),
      ...neighbourTable(metric === CALLS ? "Most calls" : `Most self ${data.metrics[metric].name}`, tree.functions, "self"));
    return;
  }
  const { name, full, place } = data.functions[path.fn];
  const hasOtherPaths = tree.paths.some(other => other.fn === path.fn && other !== path);
  pane.replaceChildren(
    element("h2", {}, name),
    element("p", { className: "signature" }, full === name ? "" : full),
    element("p", {}, place),
    ...(hasOtherPaths && state.view !== "flat" ? [element("h3", {}, "On this path"), factList(factsAbout(path))] : []),
    element("h3", {}, "On all paths"),
    factList(factsAbout(everywhere)),
    ...neighbourTable("Callers", tree.callersOf(path.fn)),
    ...neighbourTable("Callees", tree.calleesOf(path.fn)));
}
