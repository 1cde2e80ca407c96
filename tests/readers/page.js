// Uses a page of `callcap html` as a reader would, in Chromium and in Firefox. Usage: page.js SCENARIO FILE
/* global document, history, window -- in functions that run in the page */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { withPage } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

/** @param {Page} page @param {string} where @returns {Promise<string[]>} */
async function rows(page, where = "#view") {
  const texts = await page.locator(`${where} tbody tr`).allInnerTexts();
  return texts.map(text => text.replace(/[▾▸]/g, "").trim().replace(/\s+/g, " "));
}

/** @param {Page} page @param {number} share @param {number} row @returns {Promise<number[]>} Red, green, blue. */
function flameColor(page, share, row) {
  return page.$eval("#flame", (canvas, [x, y]) =>
    [...canvas.getContext("2d").getImageData(canvas.width * x, y * 22 + 2, 1, 1).data], [share, row]);
}

/** The rows of a `callcap report --table`. @param {string} file @returns {Record<string, string>[]} */
function readTable(file) {
  const [keys, ...lines] = readFileSync(file, "utf8").trimEnd().split("\n").map(line => line.split("\t"));
  return lines.map(cells => Object.fromEntries(keys.map((key, index) => [key, cells[index]])));
}

/** What the page sums by itself must be what the query layer answers. @param {Page} page */
async function expectSameAnswers(page) {
  const own = await page.evaluate(`tree.functions.map(one => [one.name, one.self[TIME], one.total[TIME], one.self[CALLS],
    one.flags & RECURSIVE ? 1 : 0].join(" ")).sort()`);
  assert.deepEqual(own, readTable("flat").map(row =>
    [row.function, row.self_ns, row.total_ns, Number(row.calls) || 0, row.recursive].join(" ")).sort());
  const callers = await page.evaluate(`tree.callersOf(data.functions.findIndex(one => one.name === "scan"))
    .map(one => ["scan;" + one.name, one.total[TIME], one.self[CALLS]].join(" ")).sort()`);
  assert.deepEqual(callers, readTable("callers").filter(row => row.function_and_callers.split(";").length === 2)
    .map(row => [row.function_and_callers, row.total_ns, row.calls].join(" ")).sort());
}

/** @type {Record<string, (page: Page) => Promise<void>>} */
const scenarios = {
  // The terminal's totals are in the environment.
  async folded(page) {
    await page.selectOption("#metric", "time");
    const totals = await page.evaluate("Object.fromEntries(new Tree(data.trees).functions.map(one => [one.name, one.total[TIME]]))");
    for (const name of ["heavy", "lasting", "rule150"]) assert.equal(totals[name], Number(process.env[name]), name);
    await page.keyboard.press("2");
    assert.match((await rows(page)).join("\n"), /folded recursion/);
  },

  async explore(page) {
    await expectSameAnswers(page);
    const selected = page.locator("#details h2");
    await page.selectOption("#metric", "calls");
    await page.locator("#flame").click({ position: { x: 20, y: 55 } });
    assert.equal(await selected.innerText(), "handle");
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("ArrowRight");
    assert.equal(await selected.innerText(), "store");
    await page.keyboard.press("Enter");
    assert.match(await page.innerText("#view .crumbs"), /main › handle › store/);
    await page.locator("[aria-label=Callers] tr").first().click();
    assert.doesNotMatch(await page.innerText("#view .crumbs"), /store/, "a selection outside the zoom ends it");
    await page.evaluate("update({ zoom: '' }); selectFunction(data.functions.findIndex(one => one.name === 'store')); update({ zoom: state.path })");
    await page.goBack();
    assert.doesNotMatch(await page.innerText("#view .crumbs"), /store/);

    await page.keyboard.press("3");
    assert.match((await rows(page))[0], / 1,500 .* scan$/);
    await page.locator("#view tbody tr").first().click();
    assert.deepEqual(await rows(page, "[aria-label=Callers]"), ["value 1,000 ×1,000", "store 500 ×500"]);
    await page.locator("[aria-label=Callers] tr").last().click();
    await page.locator("[aria-label=Callees] tr").first().click();
    await page.keyboard.press("2");
    assert.match(await page.innerText("#current-row"), /\b500\b.*scan/s, "a callee is the one below this path");
    await page.keyboard.press("3");
    await page.click("#sort-Function");
    assert.match((await rows(page))[0], / a$/);

    await page.keyboard.press("2");
    await page.keyboard.press("/");
    const address = page.url();
    await page.evaluate(() => { window.addresses = 0; history.pushState = history.replaceState = () => window.addresses++; });
    await page.keyboard.type("STOR");
    assert(await page.evaluate(() => (delete history.pushState, delete history.replaceState, window.addresses)) < 4, `typing leaves ${address} alone`);
    assert.match(await page.innerText("#found"), /1 found: 21\.\d% with callees, 3\.\d% self/);
    assert.equal(await page.innerText("#view mark"), "store");
    await page.keyboard.press("Enter");
    assert.equal(await selected.innerText(), "store");
    await page.keyboard.press("Escape");
    await page.click("#tab-flat");
    assert.equal(await page.evaluate(() => document.activeElement.id), "current-row");
    await page.keyboard.press("2");
    await page.keyboard.press("t");
    await page.selectOption("#thread", { index: 2 });
    const before = await page.innerText("main");
    assert.doesNotMatch(before, /\bmain\b.*\n.*handle/);
    await page.reload();
    assert.equal(await page.innerText("main"), before);
    assert.equal(await page.$eval("body", body => getComputedStyle(body).backgroundColor), "rgb(20, 23, 29)");
  },

  async hostile(page) {
    await page.click("#tab-marks");
    assert.match((await rows(page))[0], /<\/script><script>alert\(1\)<\/script><!--/);
    assert.equal(await page.innerText("#title"), "<img src=x onerror=alert(1)>");
    await page.click("#tab-flat");
    assert.match((await rows(page)).join(), /<\/script>/);
    assert.equal(await page.locator("img").count(), 0);
  },

  async difference(page) {
    await page.selectOption("#metric", "calls");
    const [red, , blue] = await flameColor(page, 0.1, 2);
    assert(red > blue + 20, "what grew is red");
    await page.click("#tab-flat");
    assert.match((await rows(page))[0], / 40,000 \+40,000 .*next_row$/);
  },

  async prunedDifference(page) {
    assert.match(await page.innerText("#summary"), /calls 2,804 -> 42,804 \(\+1426.5%\)/);
    await page.selectOption("#metric", "calls");
    await page.click("#tab-tree");
    assert.match((await rows(page))[0], / 2,804 42,804 \+40,000 .*main$/);
  },

  async source(page) {
    await page.click("#tab-flat");
    await page.getByText("store", { exact: true }).first().click();
    await page.click("#tab-source");
    assert.match(await page.innerText("#view p"), /store .*shop\.c:\d+/);
    const byShare = (await rows(page)).filter(row => /^[\d.]+%/.test(row)).sort((a, b) => parseFloat(b) - parseFloat(a));
    assert.match(byShare[0], /scan\(.*calls scan 500 times/);
    assert.match(await page.innerText("#view thead"), /Work with callees/);
  },

  async lineTimes(page) {
    await page.click("#tab-flat");
    await page.locator("#view").getByText("work", { exact: true }).first().click();
    await page.click("#tab-source");
    const timed = (await rows(page)).filter(row => /^[\d.]+% ~?[\d.]+ ms/.test(row));
    assert.match(timed[0], /\d ms 5 BURN_MS\(180\)/);
    assert.match(timed[1], /\d ms.*tiny\(\)/);
  },

  async noSource(page) {
    await page.click("#tab-source");
    assert.match(await page.innerText("#view"), /build with -g[^]*html --source[^]*--callcap-lines/);
  },

  async timeline(page) {
    const { x, y, width } = await page.locator("#lanes").boundingBox();
    const [from, to] = await page.evaluate(() => {
      const { timeline } = JSON.parse(document.getElementById("data").textContent);
      return timeline.marks.map(({ at }) => at / timeline.end);
    });
    await page.mouse.move(x + 170 + from * (width - 170), y + 25);
    await page.mouse.down();
    await page.mouse.move(x + 170 + to * (width - 170), y + 25, { steps: 3 });
    await page.mouse.up();
    await page.click("#tab-tree");
    assert.match((await rows(page))[1], /^(9\d|100)\.\d% .*burst$/);
    await page.click("#whole-run");
    assert.match((await rows(page)).join("\n"), / 400 .*steady/);
  },

  async server(page) {
    assert.match(await page.textContent("#metric"), /cpu/);
    // A range that holds the whole run divides it as the tables do.
    const ofRange = await page.evaluate(`Object.fromEntries(new Tree([treeOfRange(data.timeline.lanes, [0, Infinity])])
      .functions.map(one => [one.name, one.self[CPU]]))`);
    // It lacks the rows inside a library.
    const flat = readTable("flat");
    for (const name of ["send [libc]", "check_signature", "render_report"]) {
      const whole = Number(flat.find(row => row.function === name).cpu);
      assert(Math.abs(ofRange[name] / whole - 1) < 0.2, `${name}: ${ofRange[name]} of ${whole} ns`);
    }
    await page.click("#tab-stalls");
    const [worker] = /worker-\d/.exec((await rows(page)).find(row => row.includes("flush_log")));
    await page.selectOption("#thread", (await page.locator("#thread option").allInnerTexts()).find(one => one.startsWith(worker)));
    assert.deepEqual((await rows(page)).filter(row => !row.includes(worker)), []);
    await page.getByText("flush_log in usleep").click();
    assert.match(await page.innerText("#current-row"), /flush_log/);
    assert.match(await page.innerText("#view thead"), /Total wait/);
    await page.setViewportSize({ width: 1280, height: 720 });
    assert(await page.evaluate("render(), byId('view').scrollWidth <= byId('view').clientWidth"), "no column is cut");
    await page.click("#tab-flat");
    await page.locator("#view").getByText("GET /report").click();
    assert.match(await page.innerText("#details"), /p50 [^]*p99 /);
    const counted = async () => (await rows(page, "[aria-label=Durations]")).reduce((sum, row) => sum + Number(row.split(" ").pop().replace(",", "")), 0);
    const ofOneThread = await counted();
    await page.selectOption("#thread", "");
    assert(ofOneThread > 0 && ofOneThread < await counted());
    await page.locator("#view").getByText("rebuild_index").click();
    assert.match(await page.innerText("#details"), /--time 'rebuild_index'/);
  },

  async pruned(page) {
    assert.match(await page.innerText("#warnings"), /pruned to the 100,000 largest/);
    await page.click("#tab-tree");
    assert((await rows(page)).length > 1);
  },
};

for (const browser of ["chromium", "firefox"]) {
  console.log(`in ${browser}`);
  await withPage(process.argv[3], async (page, faults) => {
    await scenarios[process.argv[2]](page);
    assert.deepEqual(faults, []);
  }, browser);
}
