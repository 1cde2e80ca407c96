// Prints how long a page of `callcap html` takes from navigation to its first drawn frame.
import { withPage } from "../tests/readers/browser.js";

await withPage(process.argv[2], async page => {
  const milliseconds = await page.evaluate("new Promise(done => requestAnimationFrame(() => done(performance.now())))");
  console.log(`${(milliseconds / 1000).toFixed(2)} s`);
});
