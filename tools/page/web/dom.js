// Builds elements. Text only ever becomes text nodes, so no name can turn into markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {(Node | string)[]} children
 */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function control(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/** @param {string[][]} facts Each a term and its value. */
function factList(facts) {
  return element("dl", {}, ...facts.flatMap(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]));
}

/** A name that wraps only between its parts. @param {string} name @returns {(Node | string)[]} */
function wrappable(name) {
  return name.split(/(?<=::|[<(/])(?=[^<(])/).flatMap(part => [part, element("wbr")]);
}

/** @param {number} part @param {number} whole @param {string} text */
function meterCell(part, whole, text = formatPercent(part, whole)) {
  const cell = element("td", { className: "number meter" }, text);
  cell.style.setProperty("--share", formatPercent(part, whole));
  return cell;
}

/** Makes a row act on a click and on Enter. @param {HTMLTableRowElement} row @param {() => void} act */
function actionRow(row, act) {
  row.tabIndex = 0;
  row.onclick = act;
  row.onkeydown = ({ key }) => { if (key === "Enter") act(); };
  return row;
}

/** @param {MouseEvent} event @param {Node[]} contents None hides it. */
function showTooltip(event, ...contents) {
  const tooltip = byId("tooltip");
  tooltip.hidden = contents.length === 0;
  tooltip.replaceChildren(...contents);
  const below = event.clientY + 18;
  tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8)}px`;
  tooltip.style.top = `${below + tooltip.offsetHeight < innerHeight ? below : event.clientY - tooltip.offsetHeight - 8}px`;
}

/** Clears it, and gives it this size in CSS pixels. @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
function prepareCanvas(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  return context;
}

function isDark() {
  return document.documentElement.dataset.theme === "dark";
}
