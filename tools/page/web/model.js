// The tree and the totals that are made from the profile's data.

/** The numbers of a path, or the sums over some paths of one function. */
class Tally {
  /** @param {number} fn */
  constructor(fn) {
    this.fn = fn;
    this.flags = 0;
    this.longest = 0;
    /** @type {number[]} By metric. */
    this.self = new Array(VALUES).fill(0);
    /** @type {number[]} */
    this.total = new Array(VALUES).fill(0);
    /** Variances of the time, and of how it divides into running and waiting; then how much a fold shows instead. */
    this.doubt = { self: [0, 0, 0], total: [0, 0, 0] };
    /** Rows under its callers count these. */
    this.foldedCalls = 0;
    this.hasFoldedTime = false;
  }

  /** NaN where nobody has counted them: in a library, or in a range of times. */
  get calls() {
    return this.self[CALLS] || this.foldedCalls || (this.flags & LIBRARY || state.range || CALLS < 0 ? NaN : 0);
  }

  /** Whether the likely error is over a fifth. @param {"self" | "total"} scope @param {number} index */
  isUnsure(scope, index) {
    const amount = this[scope][index];
    const [ofTime, ofState, folded] = this.doubt[scope];
    const lacksFolded = scope === "total" && folded > (this.total[TIME] || this.total[CALLS]) / 10;
    if (lacksFolded && !(this.hasFoldedTime && data.metrics[index].isSampled)) return true;
    if (!data.metrics[index].isSampled || !amount) return false;
    // The samples of a timed path's callees only divide a total that was measured.
    const isSampled = scope === "self" || this.flags & TOTAL_SAMPLED;
    return (isSampled ? ofTime / this[scope][TIME] ** 2 : 0) + (index === TIME ? 0 : ofState / amount ** 2) > 1 / 25;
  }

  get name() {
    return this.fn < 0 ? "all" : data.functions[this.fn].name;
  }

  /** @param {Tally} other @param {boolean} withTotal False for a recursive call, which is in it already. */
  add(other, withTotal) {
    this.flags |= other.flags | (withTotal ? 0 : RECURSIVE);
    this.longest = Math.max(this.longest, other.longest);
    for (let index = 0; index < VALUES; index++) {
      this.self[index] += other.self[index];
      if (withTotal) this.total[index] += other.total[index];
    }
    for (const kind of [0, 1, 2]) {
      this.doubt.self[kind] += other.doubt.self[kind];
      if (withTotal) this.doubt.total[kind] += other.doubt.total[kind];
    }
  }
}

class Path extends Tally {
  /** @param {number} fn @param {Path | null} parent @param {number} id */
  constructor(fn, parent, id) {
    super(fn);
    this.id = id;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.isOutermost = true;
    /** @type {Path[]} */
    this.children = [];
  }

  /** From the top down, without the root. */
  lineage() {
    const paths = [];
    for (let /** @type {Path} */ path = this; path.parent; path = path.parent) paths.push(path);
    return paths.reverse();
  }
}

/** The summed tree of one thread, or of all. */
class Tree {
  /** @param {TreeData[]} threads */
  constructor(threads) {
    this.root = new Path(-1, null, 0);
    /** Each comes after its parent. */
    this.paths = [this.root];
    /** @type {Map<number, Path>} */
    const known = new Map();
    for (const one of threads) this.#addThread(one, known);
    for (let id = this.paths.length - 1; id >= 0; id--) {
      const { self, total, doubt, parent } = this.paths[id];
      for (const kind of [0, 1, 2]) {
        doubt.total[kind] += doubt.self[kind];
        if (parent) parent.doubt.total[kind] += doubt.total[kind];
      }
      for (let index = 0; index < VALUES; index++) {
        total[index] += self[index];
        if (parent) parent.total[index] += total[index];
      }
    }
    this.#markRecursion();
    this.functions = sumByFunction(this.paths.slice(1), path => path.fn);
    this.#addElsewhere(threads);
  }

  /** @param {TreeData[]} threads */
  #addElsewhere(threads) {
    const tallies = new Map(this.functions.map(tally => [tally.fn, tally]));
    for (const thread of threads) {
      for (const { path, timeError, total } of thread.elsewhere) {
        const tally = tallies.get(thread.fn[path - 1]);
        if (!tally || !total[TIME]) continue;
        total.forEach((amount, metric) => tally.total[metric + (thread.isOld ? OLD : 0)] += amount);
        if (thread.isOld) continue;
        tally.doubt.total[0] += timeError ** 2;
        tally.flags |= TOTAL_SAMPLED;
        tally.hasFoldedTime = true;
      }
    }
  }

  /** @param {TreeData} thread @param {Map<number, Path>} known */
  #addThread(thread, known) {
    const own = [this.root];
    thread.fn.forEach((fn, index) => {
      const parent = own[thread.parent[index]];
      const key = parent.id * data.functions.length + fn;
      let path = known.get(key);
      if (!path) {
        path = new Path(fn, parent, this.paths.length);
        known.set(key, path);
        this.paths.push(path);
        parent.children.push(path);
      }
      own.push(path);
      path.flags |= thread.flags[index];
      if (!thread.isOld) {
        path.doubt.self[0] += thread.timeError[index] ** 2;
        path.doubt.self[1] += thread.stateError[index] ** 2;
        path.doubt.self[2] += thread.folded[index];
      }
      path.longest = Math.max(path.longest, thread.longest[index]);
      for (let metric = 0; metric < OLD; metric++) {
        path.self[metric + (thread.isOld ? OLD : 0)] += thread.self[metric][index];
      }
    });
    if (!thread.isOld) thread.elsewhere.forEach(({ path, calls }) => own[path].foldedCalls += calls);
  }

  #markRecursion() {
    const timesOnPath = new Uint32Array(data.functions.length);
    /** @type {Path[]} */
    const open = [];
    const pending = [...this.root.children];
    for (let path = pending.pop(); path; path = pending.pop()) {
      for (const closed of open.splice(path.depth - 1)) timesOnPath[closed.fn]--;
      path.isOutermost = timesOnPath[path.fn]++ === 0;
      open.push(path);
      for (const child of path.children) pending.push(child);
    }
  }

  /** The deepest path that follows these functions. @param {number[]} functions */
  find(functions) {
    let path = this.root;
    for (const fn of functions) {
      const child = path.children.find(one => one.fn === fn);
      if (!child) break;
      path = child;
    }
    return path;
  }

  /** What the function's calls cost, by caller. @param {number} fn */
  callersOf(fn) {
    return sumByFunction(this.paths.filter(path => path.fn === fn && path.depth > 1), path => path.parent?.fn ?? -1, isOutermostCall);
  }

  /** @param {number} fn */
  calleesOf(fn) {
    return sumByFunction(this.paths.filter(path => path.parent?.fn === fn), path => path.fn, isOutermostCall);
  }

  /** @param {number} metric @param {(path: Path) => boolean} fits */
  heaviestPath(metric, fits) {
    const all = this.paths.filter(fits);
    return all.reduce((best, path) => path.total[metric] > best.total[metric] ? path : best, all[0] ?? this.root);
  }

  /** What these functions cost with their callees, each call once. @param {boolean[]} chosen @param {number} metric */
  totalOf(chosen, metric) {
    const isBelow = new Uint8Array(this.paths.length);
    let sum = 0;
    for (const path of this.paths) {
      if (!path.parent) continue;
      if (chosen[path.fn] && !isBelow[path.parent.id]) sum += path.total[metric];
      isBelow[path.id] = Number(chosen[path.fn] || isBelow[path.parent.id]);
    }
    return sum;
  }
}

/** What the timeline's samples say of a range. @param {Lane[]} lanes @param {number[]} range @returns {TreeData} */
function treeOfRange(lanes, [from, to]) {
  /** @type {TreeData} */
  const made = { thread: "", isOld: false, parent: [], fn: [], longest: [], timeError: [], stateError: [], folded: [], elsewhere: [], flags: [], self: data.metrics.map(() => []) };
  const numbers = new Map([[0, 0]]);
  /** Adds the path and its callers. @param {number} path */
  const numberOf = path => {
    const missing = [];
    for (let one = path; !numbers.has(one); one = data.timeline.parent[one - 1]) missing.push(one);
    for (const one of missing.reverse()) {
      made.parent.push(numbers.get(data.timeline.parent[one - 1]) ?? 0);
      numbers.set(one, made.fn.push(data.timeline.fn[one - 1]));
      made.flags.push(TOTAL_SAMPLED);
      for (const column of [made.longest, made.timeError, made.stateError, made.folded, ...made.self]) column.push(0);
    }
    return numbers.get(path) ?? 0;
  };
  for (const { spans } of lanes) {
    // The shortest spans are one sample each, and a count of samples is off by about its root.
    const step = spans.map(([start, end]) => end - start).sort((a, b) => a - b)[Math.floor(spans.length / 4)];
    const inside = spans.filter(([start, end]) => end > from && start < to);
    /** @param {Span} span */
    const seen = ([start, end]) => Math.min(end, to) - Math.max(start, from);
    // Scales only divide a thread's time, which stays what the range has of it.
    const factor = inside.reduce((sum, span) => sum + seen(span), 0) / inside.reduce((sum, span) => sum + seen(span) * span[5], 0);
    for (const span of inside) {
      const [, , path, cpu, wait, scale] = span;
      const length = seen(span) * scale * factor;
      const index = numberOf(path) - 1;
      made.self[TIME][index] += length;
      if (CPU >= 0) made.self[CPU][index] += length * cpu / 1000;
      if (WAIT >= 0) made.self[WAIT][index] += length * wait / 1000;
      made.timeError[index] = Math.hypot(made.timeError[index], Math.sqrt(step * length));
    }
  }
  return made;
}

/** A recursion may pass through the same call again, which the outer one's total holds. @param {Path} path */
function isOutermostCall(path) {
  for (let above = path.isOutermost ? null : path.parent; above; above = above.parent) {
    if (above.fn === path.fn && above.parent?.fn === path.parent?.fn) return false;
  }
  return true;
}

/** @param {Path[]} paths @param {(path: Path) => number} functionOf @param {(path: Path) => boolean} addsTotal */
function sumByFunction(paths, functionOf, addsTotal = path => path.isOutermost) {
  /** @type {Map<number, Tally>} */
  const sums = new Map();
  for (const path of paths) {
    const sum = sums.get(functionOf(path)) ?? new Tally(functionOf(path));
    sums.set(sum.fn, sum);
    sum.add(path, addsTotal(path));
  }
  return [...sums.values()];
}
