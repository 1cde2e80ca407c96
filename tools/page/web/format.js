// Numbers as the text report shows them.

/** @typedef {"count" | "nanoseconds" | "bytes"} Unit */

/** @param {number} value @param {number} step @param {string[]} units */
function threeDigits(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  return `${value.toFixed((value < 99.95 ? 1 : 0) + (value < 9.995 ? 1 : 0))} ${units[unit]}`;
}

const groupedDigits = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} value @param {Unit} unit @returns {string} */
function formatAmount(value, unit) {
  if (!Number.isFinite(value)) return "-";
  if (value < 0) return `-${formatAmount(-value, unit)}`;
  if (value === 0) return "0";
  if (unit === "nanoseconds") return threeDigits(value, 1000, ["ns", "us", "ms", "s"]);
  if (unit === "bytes" && value >= 999.5) return threeDigits(value, 1024, ["B", "KiB", "MiB", "GiB"]);
  const digits = value >= 100 ? groupedDigits.format(value) : String(Number(value.toPrecision(3)));
  return unit === "bytes" ? `${digits} B` : digits;
}

/** @param {number} calls */
function formatCalls(calls) {
  return Number.isNaN(calls) ? "" : `×${formatAmount(calls, "count")}`;
}

/** @param {number} change @param {Unit} unit */
function formatChange(change, unit) {
  return change === 0 ? "=" : (change > 0 ? "+" : "") + formatAmount(change, unit);
}

/** @param {number} part @param {number} whole */
function formatPercent(part, whole) {
  return whole > 0 ? `${(100 * part / whole).toFixed(1)}%` : "-";
}
