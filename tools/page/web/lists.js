// The views that come as the text report has them: marks, stalls and the like.

/** @param {Stall} stall */
function isChosenStall(stall) {
  const [from, to] = chosenRange();
  return isOfChosenThread(stall) && (!state.range || (stall.start < to && stall.end > from));
}

/** @param {HTMLElement} view @param {ListData} list */
function renderList(view, list) {
  const wanted = state.search.trim().toLowerCase();
  const isStalls = list.name === "stalls";
  const tables = list.tables.map(({ titles, numeric, rows, items }) => {
    /** @param {"th" | "td"} tag @param {string[]} texts */
    const rowOf = (tag, texts) => element("tr", {}, ...texts.map((text, index) =>
      element(tag, { className: numeric[index] ? "number" : "name" }, ...wrappable(text))));
    const body = rows.flatMap((texts, index) => {
      const stall = isStalls ? data.stalls[items[index]] : undefined;
      if (!texts.join(" ").toLowerCase().includes(wanted) || (stall && !isChosenStall(stall))) return [];
      const row = rowOf("td", texts);
      // A range has only the paths that samples fell in.
      // Time has a stall whether it ran or waited.
      return stall ? actionRow(row, () => update({ view: "tree", metric: "time", range: "", search: "", path: stall.path.join(".") })) : row;
    });
    if (body.length === 0) return element("p", {}, "Nothing here fits the chosen thread, range and search.");
    return element("table", { className: "list" }, element("thead", {}, rowOf("th", titles)), element("tbody", {}, ...body));
  });
  view.replaceChildren(...tables, ...list.prose.map(text => element("p", {}, text)));
}
