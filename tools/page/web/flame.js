// The flame graph, with callers above their callees.

const ROW_HEIGHT = 22;
const DEEPEST_ROW = 400;

/** @typedef {{path: Path, x: number, width: number, row: number}} Box */

/** In a comparison, paths that went keep their room. @param {Path} path */
function flameSize(path) {
  return Math.max(0, path.total[metric]) + (data.isDiff ? Math.max(0, path.total[OLD + metric]) : 0);
}

/** @param {Path} path */
function flameChildren(path) {
  return path.children.filter(child => flameSize(child) > 0).sort((a, b) => flameSize(b) - flameSize(a));
}

/** @param {Path} top @param {number} width */
function layOutFlame(top, width) {
  /** @type {Box[]} */
  const boxes = [{ path: top, x: 0, width, row: 0 }];
  for (const box of boxes) {
    if (box.row === DEEPEST_ROW) continue;
    const children = flameChildren(box.path);
    const whole = Math.max(flameSize(box.path), children.reduce((sum, child) => sum + flameSize(child), 0));
    let x = box.x;
    for (const path of children) {
      const share = box.width * flameSize(path) / whole;
      if (share < 0.5) break;
      boxes.push({ path, x, width: share, row: box.row + 1 });
      x += share;
    }
  }
  return boxes;
}

/** @param {Path} path @param {boolean} dark */
function flameColor(path, dark) {
  if (found[path.fn]) return dark ? "#7a45b3" : "#d9b3ff";
  const neutral = dark ? "#343b48" : "#e2e5ea";
  if (data.isDiff) {
    const change = (path.total[metric] - path.total[OLD + metric]) / flameSize(path);
    const strength = Math.min(1, 2 * Math.abs(change));
    if (!(strength > 0.02)) return neutral;
    return `hsl(${change > 0 ? 6 : 212} ${25 + 50 * strength}% ${dark ? 26 + 16 * strength : 88 - 20 * strength}%)`;
  }
  if (path.fn < 0 || state.search) return neutral;
  return nameColor(path.name, dark);
}

/** A class's members share a hue, and library code is cool. @param {string} name @param {boolean} dark */
function nameColor(name, dark) {
  const scope = name.split(/::|</)[0];
  const hash = [...scope].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 7);
  const isLibrary = scope === "std" || name.endsWith("]");
  const hue = isLibrary ? 190 + hash % 25 : 8 + hash % 42;
  return dark ? `hsl(${hue} 45% ${29 + hash % 7}%)` : `hsl(${hue} ${isLibrary ? 55 : 88}% ${73 + hash % 8}%)`;
}

/** @param {CanvasRenderingContext2D} context @param {Box} box */
function drawLabel(context, { path, x, width, row }) {
  const room = width - 10;
  const baseline = row * ROW_HEIGHT + 15;
  let name = path.name;
  // Where room is short, outer scopes go. A member keeps its class.
  if (context.measureText(name).width > room) name = name.replace(/^[\w:]+::(?=\w+::)/, "");
  const nameWidth = context.measureText(name).width;
  if (nameWidth > room) name = `${name.slice(0, Math.max(1, Math.floor(name.length * room / nameWidth) - 2))}…`;
  context.fillText(name, x + 5, baseline, room);

  const before = data.isDiff ? `${formatAmount(path.total[OLD + metric], data.metrics[metric].unit)} → ` : "";
  const amount = before + formatValue(path, "total", metric);
  const calls = path.fn < 0 ? "" : formatCalls(path.calls);
  const note = [`${amount}  ${calls}`, calls].find(text => nameWidth + 10 + context.measureText(text).width < room);
  context.globalAlpha = 0.7;
  if (note) context.fillText(note, x + 15 + nameWidth, baseline);
  context.globalAlpha = 1;
}

/** @param {HTMLCanvasElement} canvas @param {Box[]} boxes @param {Path} selected */
function drawFlame(canvas, boxes, selected) {
  const width = boxes[0].width;
  const height = (boxes[boxes.length - 1].row + 1) * ROW_HEIGHT;
  const context = prepareCanvas(canvas, width, height);
  const dark = isDark();
  const ink = context.strokeStyle = dark ? "#f1f3f7" : "#1c2028";
  for (const box of boxes) {
    const inner = box.width > 2 ? box.width - 1 : box.width;
    context.fillStyle = flameColor(box.path, dark);
    context.fillRect(box.x, box.row * ROW_HEIGHT, inner, ROW_HEIGHT - 1);
    if (metric === TIME && WAIT >= 0 && !data.isDiff) {
      context.fillStyle = dark ? "#7fb0ff" : "#1f5fd6";
      context.fillRect(box.x, (box.row + 1) * ROW_HEIGHT - 4, inner * box.path.total[WAIT] / box.path.total[TIME], 3);
    }
    context.lineWidth = 2;
    if (box.path === selected && selected.parent) context.strokeRect(box.x + 1, box.row * ROW_HEIGHT + 1, inner - 2, ROW_HEIGHT - 3);
    context.fillStyle = ink;
    if (box.width > 30) drawLabel(context, box);
  }
}

/** @param {KeyboardEvent} event @param {Path} top @param {Path} selected */
function steerFlame(event, top, selected) {
  const siblings = selected.parent && selected !== top ? flameChildren(selected.parent) : [];
  /** @type {Record<string, Path | null | undefined>} */
  const targets = {
    ArrowUp: selected.parent,
    ArrowDown: flameChildren(selected)[0],
    ArrowLeft: siblings[siblings.indexOf(selected) - 1],
    ArrowRight: siblings[siblings.indexOf(selected) + 1],
  };
  const target = targets[event.key];
  if (event.key in targets) event.preventDefault();
  if (event.key === "Enter") update({ zoom: encodePath(selected) });
  if (target && target.depth < top.depth) update({ zoom: encodePath(target), path: encodePath(target) });
  else if (target) select(target);
}

/** @param {HTMLElement} view */
function renderFlame(view) {
  const top = decodePath(state.zoom);
  const selected = decodePath(state.path);
  const boxes = layOutFlame(top, Math.max(100, view.clientWidth - 32));
  const canvas = element("canvas", { id: "flame", tabIndex: 0, ariaLabel: "Flame graph. The tree view has the same as a table." });
  /** @param {MouseEvent} event */
  const pathAt = ({ offsetX, offsetY }) => boxes.find(box =>
    box.row === Math.floor(offsetY / ROW_HEIGHT) && offsetX >= box.x && offsetX < box.x + box.width)?.path;
  canvas.onmousemove = event => {
    const path = pathAt(event);
    showTooltip(event, ...path ? [element("strong", {}, ...wrappable(path.name)), factList(factsAbout(path))] : []);
  };
  canvas.onmouseleave = event => showTooltip(event);
  canvas.onkeydown = event => steerFlame(event, top, selected.lineage().includes(top) || !top.parent ? selected : top);
  canvas.onclick = event => {
    const path = pathAt(event);
    // A second click zooms in, or out again at the top.
    if (path && path !== selected) select(path);
    else if (path) update({ zoom: encodePath(path === top ? path.parent ?? path : path) });
  };
  drawFlame(canvas, boxes, selected);

  const key = data.isDiff ? "Red grew and blue shrank. Width is old plus new." : 
    `Callers are above their callees; ×N is the number of calls.${metric === TIME && WAIT >= 0 ? " A blue line shows the share spent waiting." : ""}`;
  const emptiness = `There is no ${data.metrics[metric].name} in the chosen thread and range.`;
  const trail = top.parent ? top.lineage().map(path => path.name).join(" › ") : flameSize(top) > 0 ? key : emptiness;
  const reset = element("button", { hidden: !top.parent, onclick: () => update({ zoom: "" }) }, "Reset zoom");
  view.replaceChildren(element("div", { className: "crumbs" }, reset, element("span", { title: trail }, trail)), canvas);
  const row = boxes.find(box => box.path === selected)?.row;
  if (row === undefined) return;
  // It stands for the selected box, which is only paint, when the view scrolls to the selection.
  const anchor = element("div", { id: "selected-box" });
  anchor.style.top = `${canvas.offsetTop + row * ROW_HEIGHT}px`;
  view.append(anchor);
}
