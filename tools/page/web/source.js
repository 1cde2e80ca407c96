// The source of the selected function, with each line's processor time, count and work.

/** @param {SourceData} source */
function sourceTable({ lines }) {
  const hasCounts = lines.some(line => line.count !== undefined);
  const hasCpu = lines.some(line => line.cpu !== undefined);
  const sizes = lines.map(line => (hasCounts ? line.totalWork : line.totalCpu) ?? 0);
  const whole = sizes.reduce((sum, size) => sum + size, 0);
  const rows = lines.map(({ number, text, cpu, unsure, count, work, totalWork, calls = [] }, index) => {
    const numbers = [
      ...hasCpu ? [cpu ? (unsure ? "~" : "") + formatAmount(cpu, "nanoseconds") : ""] : [],
      ...hasCounts ? [totalWork, work, count].map(value => value === undefined ? "" : formatAmount(value, "count")) : [],
    ].map(value => element("td", { className: "number" }, value));
    const indent = " ".repeat(text.search(/\S|$/) + 2);
    return element("tr", {}, ...numbers.length > 0 ? [sizes[index] ? meterCell(sizes[index], whole) : element("td"), ...numbers] : [],
      element("td", { className: "number" }, number ? String(number) : "-"),
      element("td", { className: "code" }, text, ...calls.map(call => element("small", {}, indent + call))));
  });
  const titles = [...hasCounts || hasCpu ? ["Share"] : [], ...hasCpu ? ["Own cpu"] : [], ...hasCounts ? ["Work with callees", "Own work", "Count"] : [], "Line"]
    .map(title => element("th", { className: "number" }, title));
  return element("table", { className: "source" }, element("thead", {}, element("tr", {}, ...titles, element("th", {}, "Source"))), element("tbody", {}, ...rows));
}

/** @param {number} fn */
function placeOf(fn) {
  const { place } = data.functions[fn];
  if (!place) return "A scope or code without hooks has no source here.";
  return /:\d+$/.test(place) ? place : `${place} (for its line, build with -g)`.trim();
}

/** @param {HTMLElement} view */
function renderSource(view) {
  const heaviest = () => [...tree.functions].sort((a, b) => b.self[metric] - a.self[metric]).find(tally => !(tally.flags & LIBRARY))?.fn ?? -1;
  const fn = state.path ? decodePath(state.path).fn : heaviest();
  if (fn < 0) {
    view.replaceChildren(element("p", {}, "Select a function to see its source."));
    return;
  }
  const sources = data.sources.filter(source => source.fn === fn);
  const hasWork = data.metrics.some(one => one.name === "work");
  const hints = [
    ...sources.map(source => source.fault),
    data.hasSourceText ? "" : "For the text of the lines, write the page with callcap html --source.",
    hasWork ? "" : "For the count and the work of each line, build with --callcap-lines.",
    hasWork && sources.length === 0 ? "The page has no lines of this function; try callcap report --view source." : "",
  ];
  view.replaceChildren(element("p", {}, element("strong", {}, ...wrappable(data.functions[fn].name)), " ", ...wrappable(placeOf(fn))),
    ...hints.filter(Boolean).map(hint => element("p", {}, hint)),
    ...sources.flatMap(source => [...sources.length > 1 ? [element("p", {}, source.path)] : [], sourceTable(source)]));
}
