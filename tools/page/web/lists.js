// The views that come as the text report has them: marks, stalls and the like.

/** The path that a stall's row names. @param {string} text */
function stallPathIn(text) {
  return data.stallPaths.find(path => {
    const names = path.map(fn => data.functions[fn].name).join(" > ");
    return text === names || text.startsWith(`${names} in `);
  });
}

/** @param {HTMLElement} view @param {ListData} list */
function renderList(view, list) {
  const wanted = state.search.trim().toLowerCase();
  const tables = list.tables.map(({ titles, numeric, rows }) => {
    /** @param {"th" | "td"} tag @param {string[]} texts */
    const rowOf = (tag, texts) => element("tr", {}, ...texts.map((text, index) =>
      element(tag, { className: numeric[index] ? "number" : "name" }, ...wrappable(text))));
    const body = rows.filter(row => row.join(" ").toLowerCase().includes(wanted)).map(texts => {
      const row = rowOf("td", texts);
      return list.name !== "stalls" ? row : actionRow(row, () =>
        update({ view: "tree", thread: "", range: "", search: "", path: stallPathIn(texts[titles.indexOf("path")])?.join(".") ?? "" }));
    });
    return element("table", { className: "list" }, element("thead", {}, rowOf("th", titles)), element("tbody", {}, ...body));
  });
  view.replaceChildren(...tables, ...list.prose.map(text => element("p", {}, text)));
}
