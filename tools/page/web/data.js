// The profile's data, as page_writer.cpp writes it.

/**
 * A thread's tree, in columns. Path n is at index n - 1, and the parent 0 is the root.
 * The errors are standard deviations in nanoseconds.
 * @typedef {{thread: string, isOld: boolean, parent: number[], fn: number[], longest: number[],
 *            timeError: number[], stateError: number[], folded: number[], elsewhere: Elsewhere[],
 *            flags: number[], self: number[][]}} TreeData
 * Of a function's row in a fold: its calls, and its cost while it was on the stack above other rows.
 * @typedef {{path: number, calls: number, timeError: number, total: number[]}} Elsewhere
 * @typedef {{titles: string[], numeric: boolean[], rows: string[][], items: number[]}} ListTable
 * @typedef {{prose: string[], tables: ListTable[]}} ViewText
 * @typedef {ViewText & {name: string}} ListData
 * @typedef {{number: number, text: string, cpu?: number, totalCpu?: number, unsure?: boolean, count?: number, work?: number, totalWork?: number, calls?: string[]}} SourceLine
 * @typedef {{fn: number, path: string, fault: string, lines: SourceLine[]}} SourceData
 * Times are nanoseconds since the start of the run. A span's scale makes its path's spans add up to the tables.
 * @typedef {[start: number, end: number, path: number, cpuPerMille: number, waitPerMille: number, scalePerMille: number]} Span
 * @typedef {{id: number, label: string, thread: string, spans: Span[]}} Lane
 * @typedef {{start: number, end: number, parent: number[], fn: number[], lanes: Lane[],
 *            marks: {at: number, text: string}[]}} TimelineData
 * @typedef {{thread: string, lane: number, start: number, end: number, path: number[]}} Stall
 * @typedef {{title: string, summary: string, warnings: string[], notes: string[], filters: string[],
 *            hasLongest: boolean, isDiff: boolean, mainMetric: string,
 *            metrics: {name: string, unit: Unit, isSampled: boolean}[],
 *            functions: {name: string, full: string, pattern: string, place: string}[], trees: TreeData[],
 *            lists: ListData[], histograms: (ViewText & {fn: number, thread: string, calls: number})[],
 *            hasSourceText: boolean,
 *            sources: SourceData[], timeline: TimelineData, stalls: Stall[]}} ProfileData
 */

/** @type {ProfileData} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

const TOTAL_SAMPLED = 2;
const RECURSIVE = 4;
const LIBRARY = 8;

// Indexes of metrics, or -1.
const [TIME, CPU, WAIT, CALLS] = ["time", "cpu", "wait", "calls"].map(name => data.metrics.findIndex(one => one.name === name));
/** The numbers of a comparison's old recording start at this index. */
const OLD = data.metrics.length;
const VALUES = data.isDiff ? 2 * OLD : OLD;
