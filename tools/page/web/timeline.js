// What each thread did when. Dragging over it chooses the range that the other views show.

const LANE_HEIGHT = 18;
const BAR_HEIGHT = 14;
const AXIS_HEIGHT = 18;
const LABEL_WIDTH = 170;
const MOST_LANES = 40;
const SHORTEST_DRAG = 3;

/** A range is shown with some of what is around it, so that it can be refined or widened. */
function shownTimes() {
  const { start, end } = data.timeline;
  if (!state.range) return [start, end];
  const [from, to] = chosenRange();
  return [Math.max(start, from - (to - from)), Math.min(end, to + (to - from))];
}

/** The busiest, in their own order. @param {number} from @param {number} to */
function lanesWithin(from, to) {
  const present = data.timeline.lanes.filter(isOfChosenThread)
    .map(lane => ({ ...lane, spans: lane.spans.filter(([start, end]) => end > from && start < to) }))
    .filter(lane => lane.spans.length > 0);
  const busy = new Map(present.map(lane => [lane, lane.spans.reduce((sum, span) => sum + span[3] * (span[1] - span[0]), 0)]));
  const kept = new Set([...present].sort((a, b) => (busy.get(b) ?? 0) - (busy.get(a) ?? 0)).slice(0, MOST_LANES));
  return { lanes: present.filter(lane => kept.has(lane)), leftOut: present.length - kept.size };
}

/** From the top down. @param {Span} span */
function functionsOf(span) {
  const functions = [];
  for (let path = span[2]; path !== 0; path = data.timeline.parent[path - 1]) functions.push(data.timeline.fn[path - 1]);
  return functions.reverse();
}

/** @param {Span} span @param {number} selected A function, or -1. @returns {string[]} For running, queued and waiting. */
function spanColors(span, selected) {
  const dark = isDark();
  const isMarked = (selected >= 0 || state.search) && functionsOf(span).some(fn => state.search ? found[fn] : fn === selected);
  const running = isMarked ? "#9450e0" : `hsl(${(data.timeline.fn[span[2] - 1] * 47) % 150 + 50} 60% ${dark ? 42 : 52}%)`;
  return [running, dark ? "#8a5a2b" : "#f6c89a", isMarked ? "#9450e055" : dark ? "#2e3440" : "#e2e5ea"];
}

/** In thousandths: running, queued and waiting. @param {Span} span */
function sharesOf([, , , cpu, wait]) {
  return [cpu, 1000 - cpu - wait, wait];
}

/**
 * Each column of pixels is divided as its time was.
 * @param {CanvasRenderingContext2D} context @param {Lane} lane @param {number} top @param {(time: number) => number} xOf
 */
function drawLane(context, lane, top, xOf) {
  const selected = decodePath(state.path).fn;
  /** @type {Map<number, Map<string, number>[]>} By column and by state: the share of each colour. */
  const columns = new Map();
  /** @type {Map<number, number>} By column: how much of it spans cover. */
  const covered = new Map();
  for (const span of lane.spans) {
    const [left, right] = [xOf(span[0]), xOf(span[1])];
    const colors = spanColors(span, selected);
    for (let x = Math.floor(left); x < right; x++) {
      const column = columns.get(x) ?? colors.map(() => new Map());
      columns.set(x, column);
      const width = Math.min(right, x + 1) - Math.max(left, x);
      sharesOf(span).forEach((share, index) => column[index].set(colors[index], (column[index].get(colors[index]) ?? 0) + width * share * span[5]));
      covered.set(x, (covered.get(x) ?? 0) + width);
    }
  }
  for (const [x, column] of columns) {
    let bottom = top + BAR_HEIGHT;
    const parts = column.flatMap(shares => [...shares]);
    const unit = BAR_HEIGHT * (covered.get(x) ?? 0) / parts.reduce((sum, [, share]) => sum + share, 0);
    for (const [color, share] of parts) {
      context.fillStyle = color;
      context.fillRect(x, bottom -= share * unit, 1, share * unit);
    }
  }
  context.fillStyle = "#e0261c";
  for (const { start, end } of stallsIn(lane)) {
    if (xOf(end) > xOf(start)) context.fillRect(xOf(start), top + BAR_HEIGHT, Math.max(2, xOf(end) - xOf(start)), 3);
  }
}

/** @param {Lane} lane */
function stallsIn(lane) {
  return data.stalls.filter(stall => stall.lane === lane.id);
}

/** @param {CanvasRenderingContext2D} context @param {number} from @param {number} to @param {(time: number) => number} xOf */
function drawAxis(context, from, to, xOf) {
  const power = 10 ** Math.floor(Math.log10((to - from) / 4));
  const step = power * ([1, 2, 5].find(factor => (to - from) / (power * factor) < 12) ?? 10);
  const digits = Math.max(0, 9 - Math.floor(Math.log10(step)));
  for (let time = Math.ceil(from / step) * step; time < to; time += step) {
    context.fillRect(xOf(time), 3, 1, AXIS_HEIGHT - 5);
    context.fillText(`${(time / 1e9).toFixed(digits)} s`, xOf(time) + 4, 13);
  }
}

/** @param {HTMLElement} strip */
function renderTimeline(strip) {
  strip.hidden = data.timeline.lanes.length === 0;
  if (strip.hidden) return;
  const [from, to] = shownTimes();
  const { lanes, leftOut } = lanesWithin(from, to);
  const width = Math.max(2 * LABEL_WIDTH, strip.clientWidth - 32);
  const height = AXIS_HEIGHT + lanes.length * LANE_HEIGHT;
  /** @param {number} time */
  const xOf = time => LABEL_WIDTH + (width - LABEL_WIDTH) * (Math.min(Math.max(time, from), to) - from) / (to - from);
  /** @param {number} x */
  const timeAt = x => Math.round(from + (to - from) * Math.min(1, Math.max(0, (x - LABEL_WIDTH) / (width - LABEL_WIDTH))));
  const canvas = element("canvas", { id: "lanes", ariaLabel: "Timeline. callcap report --between shows a range as text." });
  const context = prepareCanvas(canvas, width, height);
  const ink = context.fillStyle = isDark() ? "#98a2b3" : "#5f6877";
  drawAxis(context, from, to, xOf);
  lanes.forEach((lane, row) => {
    const top = AXIS_HEIGHT + row * LANE_HEIGHT;
    context.fillStyle = ink;
    context.fillText(lane.label.length > 27 ? `…${lane.label.slice(-26)}` : lane.label, 0, top + 12, LABEL_WIDTH - 8);
    drawLane(context, lane, top, xOf);
  });
  context.fillStyle = ink;
  const marks = data.timeline.marks.filter(({ at }) => at >= from && at <= to);
  for (const { at } of marks) context.fillRect(xOf(at), AXIS_HEIGHT - 4, 1, height);

  const band = element("div", { id: "band", hidden: !state.range });
  /** @param {number[]} times */
  const showBand = times => {
    const [left, right] = times.map(xOf).sort((a, b) => a - b);
    Object.assign(band.style, { left: `${left}px`, width: `${right - left}px` });
  };
  if (state.range) showBand(chosenRange());
  /** @param {MouseEvent} event */
  const spanAt = ({ offsetX, offsetY }) => offsetX < LABEL_WIDTH ? undefined :
    lanes[Math.floor((offsetY - AXIS_HEIGHT) / LANE_HEIGHT)]?.spans.find(([start, end]) => start <= timeAt(offsetX) && timeAt(offsetX) < end);
  let dragStart = NaN;
  canvas.onpointerdown = event => {
    dragStart = event.offsetX;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = event => {
    if (Math.abs(event.offsetX - dragStart) >= SHORTEST_DRAG) {
      band.hidden = false;
      showBand([dragStart, event.offsetX].map(timeAt));
    }
    const span = spanAt(event);
    const texts = marks.filter(({ at }) => Math.abs(xOf(at) - event.offsetX) < 3).slice(0, 3).map(mark => mark.text);
    const lane = lanes[Math.floor((event.offsetY - AXIS_HEIGHT) / LANE_HEIGHT)];
    for (const { start, end, path } of lane ? stallsIn(lane) : []) {
      if (event.offsetX > xOf(start) - 2 && event.offsetX < xOf(end) + 2 && xOf(end) > xOf(start)) {
        texts.push(`Stall of ${formatAmount(end - start, "nanoseconds")} in ${data.functions[path[path.length - 1]].name}`);
      }
    }
    if (span) {
      const shares = sharesOf(span).map((share, index) => share < 5 ? "" : `${Math.round(share / 10)}% ${["running", "queued", "waiting"][index]}`);
      texts.push(`${shares.filter(Boolean).join(", ")}: ${functionsOf(span).slice(-4).map(fn => data.functions[fn].name).join(" › ")}`);
    }
    showTooltip(event, ...texts.map(text => element("div", {}, ...wrappable(text))));
  };
  canvas.onpointerleave = event => showTooltip(event);
  canvas.onpointerup = event => {
    const [start, end] = [dragStart, event.offsetX].map(timeAt).sort((a, b) => a - b);
    const span = spanAt(event);
    if (Math.abs(event.offsetX - dragStart) >= SHORTEST_DRAG && start < end) update({ range: `${start},${end}`, zoom: "" });
    else if (span) update({ path: functionsOf(span).join(".") });
    dragStart = NaN;
  };
  const [start, end] = chosenRange().map(time => `${(time / 1e9).toFixed(4)} s`);
  const key = (state.range ? `From ${start} to ${end}: sampled times, and no counts.` : "Drag to choose a range.") +
    " Strong colour is running, orange queued for a processor, and grey waiting. Red marks a stall, and purple the selection.";
  strip.replaceChildren(
    element("div", { className: "crumbs" }, element("button", { id: "whole-run", hidden: !state.range, onclick: () => update({ range: "" }) }, "Whole run"),
      element("span", {}, key + (leftOut > 0 ? ` ${leftOut} less busy threads are not drawn.` : ""))),
    element("div", { className: "lanes" }, canvas, band));
}
