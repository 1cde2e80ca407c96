import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/**
 * Opens a file in Chromium, offline, and collects what the page must not do.
 * @param {string} file
 * @param {(page: import("playwright-core").Page, faults: string[]) => Promise<void>} use
 */
export async function withPage(file, use) {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  try {
    const page = await browser.newPage({ offline: true, viewport: { width: 1400, height: 800 } });
    /** @type {string[]} */
    const faults = [];
    const url = pathToFileURL(file).href;
    page.setDefaultTimeout(20_000);
    page.on("pageerror", error => faults.push(error.message));
    page.on("console", message => message.type() === "error" && faults.push(message.text()));
    page.on("dialog", dialog => { faults.push("a dialog opened"); dialog.dismiss(); });
    page.on("request", request => request.url().split("#")[0] !== url && faults.push(`loaded ${request.url()}`));
    await page.goto(url);
    await use(page, faults);
  } finally {
    await browser.close();
  }
}
