// The tree table and the flat table.

const ROWS_AT_A_TIME = 300;
let rowsShown = ROWS_AT_A_TIME;

/** Paths that the reader has opened or closed. Others are open if they are large or lead to a find. */
const toggled = /** @type {WeakMap<Path, boolean>} */ (new WeakMap());

/** @typedef {{title: string, value: (tally: Tally) => number, text: (tally: Tally) => string, isChange?: boolean}} Column */

/** @param {Tally} tally @param {"self" | "total"} scope @param {number} index */
function formatValue(tally, scope, index, value = tally[scope][index]) {
  return (Number.isFinite(value) && tally.isUnsure(scope, index) ? "~" : "") + formatAmount(value, data.metrics[index].unit);
}

/** @param {string} title @param {Unit} unit @param {Column["value"]} value @returns {Column} */
function plainColumn(title, unit, value) {
  return { title, value, text: tally => formatAmount(value(tally), unit) };
}

/** In a comparison, between the old value and the change.
 * @param {string} title @param {"self" | "total"} scope @param {number} index @returns {Column[]} */
function metricColumns(title, scope, index) {
  const { unit } = data.metrics[index];
  /** @type {Column} */
  const own = index === CALLS && scope === "self" ? plainColumn(title, unit, tally => tally.calls) :
    { title, value: tally => tally[scope][index], text: tally => formatValue(tally, scope, index) };
  if (!data.isDiff) return [own];
  /** @param {Tally} tally */
  const change = tally => tally[scope][index] - tally[scope][OLD + index];
  return [plainColumn(`Old ${title.toLowerCase()}`, unit, tally => tally[scope][OLD + index]), own,
    { title: `${title} change`, value: change, text: tally => formatChange(change(tally), unit), isChange: true }];
}

/** Without a word beside it, a time is wall time. @param {string} scope */
function titleFor(scope) {
  return metric === CPU || metric === WAIT ? `${scope} ${data.metrics[metric].name}` : scope;
}

/** What to rank by: in a comparison, the size of the change. @param {Tally} tally @param {"self" | "total"} scope */
function weightOf(tally, scope) {
  return Math.abs(tally[scope][metric] - (data.isDiff ? tally[scope][OLD + metric] : 0));
}

/** @param {"self" | "total"} scope Of the times that stand beside the chosen one. */
function columns(scope = "total") {
  const all = metricColumns(metric === CALLS ? "With callees" : titleFor("Total"), "total", metric);
  if (metric !== CALLS) all.push(...metricColumns(titleFor("Self"), "self", metric));
  const times = [TIME, CPU, WAIT];
  for (const other of times.includes(metric) && !data.isDiff ? times : []) {
    if (other !== metric && other >= 0 && tree.root.total[other] > 0) all.push(...metricColumns(`${scope === "self" ? "Self" : "Total"} ${data.metrics[other].name}`, scope, other));
  }
  if (!hasMetric(CALLS)) return all;
  all.push(...metricColumns("Calls", "self", CALLS));
  const shared = metric === CALLS ? 0 : metric;
  if (shared !== CALLS && !data.isDiff) {
    /** @param {Tally} tally */
    const value = tally => tally.total[shared] / tally.self[CALLS];
    all.push({ title: "Per call", value, text: tally => formatValue(tally, "total", shared, value(tally)) });
  }
  if (data.hasLongest) all.push(plainColumn("Longest", "nanoseconds", tally => tally.longest || NaN));
  return all;
}

/** The state names a column, after "+" if it ascends. @param {Column[]} all @param {string} usual */
function sorting(all, usual) {
  const wanted = state.sort.replace("+", "");
  const column = all.find(one => one.title === wanted) ?? all.find(one => one.title === (data.isDiff ? `${usual} change` : usual)) ?? all[0];
  const title = wanted === "Function" ? wanted : column.title;
  const sign = state.sort.startsWith("+") ? 1 : -1;
  /** @param {Tally} tally */
  const size = tally => Number.isFinite(column.value(tally)) ? Math.abs(column.value(tally)) : -1;
  /** @param {Tally} a @param {Tally} b */
  const compare = (a, b) => sign * (title === "Function" ? a.name.localeCompare(b.name) : size(a) - size(b));
  return { title, ascends: sign > 0, compare };
}

/** @param {string} title @param {ReturnType<typeof sorting>} order */
function headerCell(title, order) {
  const ascends = order.title === title ? !order.ascends : title === "Function";
  const button = element("button", { id: `sort-${title}`, onclick: () => update({ sort: (ascends ? "+" : "") + title }) }, title);
  const cell = element("th", { className: title === "Function" ? "" : "number" }, button);
  if (order.title === title) cell.ariaSort = order.ascends ? "ascending" : "descending";
  return cell;
}

/** @param {Tally} tally @param {Column[]} all @param {number} share Of the chosen metric. */
function tallyRow(tally, all, share) {
  const cells = all.map(column => {
    const verdict = column.isChange && column.value(tally) !== 0 ? (column.value(tally) > 0 ? " worse" : " better") : "";
    return element("td", { className: `number${verdict}` }, column.text(tally));
  });
  const name = element("td", { className: "name" }, element(found[tally.fn] ? "mark" : "span", {}, ...wrappable(tally.name)));
  if (tally.flags & RECURSIVE) name.append(element("small", {}, " (recursive)"));
  const place = state.view === "flat" && /[^/]+:\d+$/.exec(data.functions[tally.fn].place);
  if (place) name.append(" ", element("small", { title: place.input }, place[0]));
  return element("tr", { tabIndex: -1 }, meterCell(share, tree.root.total[metric]), ...cells, name);
}

/**
 * @template {Tally} Item
 * @param {HTMLElement} view @param {Column[]} all @param {ReturnType<typeof sorting>} order
 * @param {Item[]} items @param {number} selected An index, or -1.
 * @param {(item: Item) => HTMLTableRowElement} rowOf
 */
function renderRows(view, all, order, items, selected, rowOf) {
  // A selection far down comes with its neighbours only.
  const skipped = selected < 10 * ROWS_AT_A_TIME ? 0 : selected - ROWS_AT_A_TIME;
  items = items.slice(skipped);
  selected -= skipped;
  const rows = items.slice(0, Math.max(rowsShown, selected + 20)).map(rowOf);
  const current = rows[selected] ?? rows[0];
  if (current) Object.assign(current, { id: "current-row", tabIndex: 0, ariaSelected: String(selected >= 0) });
  const body = element("tbody", {}, ...rows);
  body.onkeydown = event => {
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -20, PageDown: 20 }[event.key];
    if (!step) return;
    event.preventDefault();
    rows[Math.max(0, Math.min(selected + step, rows.length - 1))].click();
  };
  const titles = [...all.map(column => column.title), "Function"].map(title => headerCell(title, order));
  const header = element("thead", {}, element("tr", {}, element("th", { className: "number" }, "Share"), ...titles));
  const more = element("button", { id: "more", onclick: () => { rowsShown += 3 * ROWS_AT_A_TIME; render(); } },
    `Show more (${formatAmount(items.length - rows.length, "count")} left)`);
  view.replaceChildren(element("table", { role: "grid", className: "tallies" }, header, body));
  // In a narrow window whole columns give way: old values, and then from the last. The details have them all.
  const optional = all.filter((column, index) => index > 0 && column.title !== order.title && column.title !== "Calls" && !column.isChange);
  const olds = all.filter(column => column.title.startsWith("Old "));
  for (const column of new Set([...olds.reverse(), ...optional.reverse()])) {
    if (view.scrollWidth <= view.clientWidth) break;
    for (const row of [...header.rows, ...rows]) row.cells[all.indexOf(column) + 1].hidden = true;
  }
  if (skipped > 0) view.prepend(element("p", {}, `${formatAmount(skipped, "count")} earlier rows are left out.`));
  if (items.length > rows.length) view.append(element("p", {}, more));
  if (items.length === 0) view.append(element("p", {}, "Nothing to show."));
}

/** @param {HTMLElement} view */
function renderFlat(view) {
  const all = columns("self");
  const order = sorting(all, metric === CALLS ? "Calls" : titleFor("Self"));
  const items = tree.functions.filter(tally => !state.search.trim() || found[tally.fn]).sort(order.compare);
  const selected = decodePath(state.path).fn;
  renderRows(view, all, order, items, items.findIndex(tally => tally.fn === selected), tally => {
    const row = tallyRow(tally, all, tally.self[metric]);
    row.onclick = () => selectFunction(tally.fn);
    return row;
  });
}

/** @param {Path} selected */
function pathsToReveal(selected) {
  /** @type {Set<Path>} */
  const above = new Set();
  for (const end of [selected, ...tree.paths.filter(path => found[path.fn])]) {
    for (let path = end.parent; path && !above.has(path); path = path.parent) above.add(path);
  }
  return above;
}

/** @param {HTMLElement} view */
function renderTree(view) {
  const all = columns();
  const order = sorting(all, metric === CALLS ? "With callees" : titleFor("Total"));
  const selected = decodePath(state.path);
  const revealed = pathsToReveal(selected);
  const aboveSelected = new Set(selected.lineage().slice(0, -1));
  const isSearch = state.search.trim() !== "";
  /** @param {Path} path */
  const isOpen = path => aboveSelected.has(path) || (toggled.get(path) ?? (revealed.has(path) || (!isSearch && weightOf(path, "total") > weightOf(tree.root, "total") / 5)));
  /** @type {Path[]} */
  const items = [];
  const pending = [tree.root];
  for (let path = pending.pop(); path; path = pending.pop()) {
    if (path.parent) items.push(path);
    if (path.parent && !isOpen(path)) continue;
    const shown = path.children.filter(child => !isSearch || toggled.get(/** @type {Path} */ (path)) || revealed.has(child) || found[child.fn] || child === selected);
    for (const child of shown.sort(order.compare).reverse()) pending.push(child);
  }
  renderRows(view, all, order, items, items.indexOf(selected), path => {
    const row = tallyRow(path, all, path.total[metric]);
    /** @param {boolean} open */
    const setOpen = open => { toggled.set(path, open); select(path); };
    const twisty = element("span", { className: "twisty" }, path.children.length === 0 ? "" : isOpen(path) ? "▾" : "▸");
    const name = row.cells[row.cells.length - 1];
    name.prepend(twisty);
    name.style.paddingLeft = `${10 + 12 * Math.min(path.depth - 1, 30)}px`;
    if (path.children.length > 0) row.ariaExpanded = String(isOpen(path));
    row.onclick = event => event.target === twisty ? setOpen(!isOpen(path)) : select(path);
    row.onkeydown = ({ key }) => {
      if (key === "ArrowLeft" && row.ariaExpanded !== "true" && path.parent?.parent) select(path.parent);
      else if (key === "ArrowLeft" || key === "ArrowRight") setOpen(key === "ArrowRight");
      else if (key === "Enter") setOpen(!isOpen(path));
    };
    return row;
  });
}
