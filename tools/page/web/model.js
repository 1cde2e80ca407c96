// The profile's data, and the tree and the totals made from it.

/**
 * A thread's tree, in columns. Path n is at index n - 1, and the parent 0 is the root.
 * @typedef {{thread: string, isOld: boolean, parent: number[], fn: number[], longest: number[],
 *            flags: number[], self: number[][]}} TreeData
 * @typedef {{titles: string[], numeric: boolean[], rows: string[][]}} ListTable
 * @typedef {{name: string, prose: string[], tables: ListTable[]}} ListData
 * @typedef {{title: string, summary: string, warnings: string[], notes: string[], filters: string[],
 *            hasLongest: boolean, isDiff: boolean, metrics: {name: string, unit: Unit}[],
 *            functions: {name: string, full: string, place: string}[], trees: TreeData[],
 *            lists: ListData[]}} ProfileData
 */

/** @type {ProfileData} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

const SELF_SAMPLED = 1;
const TOTAL_SAMPLED = 2;
const RECURSIVE = 4;
const LIBRARY = 8;
const CALLS = data.metrics.findIndex(metric => metric.name === "calls");

/** The numbers of a comparison's old recording start at this index. */
const OLD = data.metrics.length;
const VALUES = data.isDiff ? 2 * OLD : OLD;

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
  }

  /** NaN in a library, where nobody counts them. */
  get calls() {
    return this.flags & LIBRARY ? NaN : this.self[CALLS];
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
  /** @param {string} thread Empty for all. */
  constructor(thread) {
    this.thread = thread;
    this.root = new Path(-1, null, 0);
    /** Each comes after its parent. */
    this.paths = [this.root];
    /** @type {Map<number, Path>} */
    const known = new Map();
    for (const one of data.trees) if (!thread || one.thread === thread) this.#addThread(one, known);
    for (let id = this.paths.length - 1; id >= 0; id--) {
      const { self, total, parent } = this.paths[id];
      for (let index = 0; index < VALUES; index++) {
        total[index] += self[index];
        if (parent) parent.total[index] += total[index];
      }
    }
    this.#markRecursion();
    this.functions = sumByFunction(this.paths.slice(1), path => path.fn);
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
      path.longest = Math.max(path.longest, thread.longest[index]);
      for (let metric = 0; metric < OLD; metric++) {
        path.self[metric + (thread.isOld ? OLD : 0)] += thread.self[metric][index];
      }
    });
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
    return sumByFunction(this.paths.filter(path => path.fn === fn && path.depth > 1), path => path.parent?.fn ?? -1);
  }

  /** @param {number} fn */
  calleesOf(fn) {
    return sumByFunction(this.paths.filter(path => path.parent?.fn === fn), path => path.fn);
  }

  /** @param {number} fn @param {number} metric */
  heaviestPathOf(fn, metric) {
    return this.paths.reduce((best, path) =>
      path.fn === fn && (best.fn !== fn || path.total[metric] > best.total[metric]) ? path : best);
  }
}

/** @param {Path[]} paths @param {(path: Path) => number} functionOf */
function sumByFunction(paths, functionOf) {
  /** @type {Map<number, Tally>} */
  const sums = new Map();
  for (const path of paths) {
    const sum = sums.get(functionOf(path)) ?? new Tally(functionOf(path));
    sums.set(sum.fn, sum);
    sum.add(path, path.isOutermost);
  }
  return [...sums.values()];
}
