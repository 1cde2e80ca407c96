import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

const launchers = {
  chromium: () => chromium.launch({ executablePath: "/usr/bin/chromium" }),
  // This channel drives a stock Firefox, through WebDriver BiDi.
  firefox: () => firefox.launch({ channel: "moz-firefox", executablePath: "/usr/bin/firefox-esr" }),
};

/**
 * Opens a file in a browser, and collects what the page must not do.
 * @param {string} file
 * @param {(page: import("playwright-core").Page, faults: string[]) => Promise<void>} use
 * @param {keyof typeof launchers} name
 */
export async function withPage(file, use, name = "chromium") {
  const browser = await launchers[name]();
  try {
    const page = await browser.newPage({ offline: name === "chromium", viewport: { width: 1400, height: 800 } });
    /** @type {string[]} */
    const faults = [];
    const url = pathToFileURL(file).href;
    page.setDefaultTimeout(20_000);
    page.on("pageerror", error => faults.push(error.message));
    page.on("console", message => message.type() === "error" && faults.push(message.text()));
    page.on("dialog", dialog => { faults.push("a dialog opened"); dialog.dismiss(); });
    page.on("request", request => ![url, "data:,"].includes(request.url().split("#")[0]) && faults.push(`loaded ${request.url()}`));
    await page.goto(url);
    await use(page, faults);
  } finally {
    await browser.close();
  }
}
