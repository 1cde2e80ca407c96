// Checks a file against speedscope's schema, opens it in speedscope's own page, and prints the
// table of functions that it shows.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import Ajv from "ajv";
import { withPage } from "./browser.js";

const release = fileURLToPath(new URL("../node_modules/speedscope/dist/release/", import.meta.url));
const file = process.argv[2];

const isValid = new Ajv({ strict: false }).compile(JSON.parse(readFileSync(`${release}file-format-schema.json`, "utf8")));
assert(isValid(JSON.parse(readFileSync(file, "utf8"))), JSON.stringify(isValid.errors));

await withPage(`${release}index.html`, async page => {
  await page.setInputFiles("input[type=file]", file);
  await page.getByText("Sandwich").click();
  await page.getByText("Symbol Name").waitFor();
  await page.locator("tr td:visible").first().waitFor();
  for (const row of await page.locator("tr:has(td)").allInnerTexts()) console.log(row.trim().replace(/\s+/g, " "));
});
