// Loads a trace into the DevTools trace engine, and prints what it finds.
import { readFileSync } from "node:fs";

globalThis.DOMRect ??= class {};
const { TraceModel } = await import("@paulirish/trace_engine");
const model = TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(readFileSync(process.argv[2], "utf8")).traceEvents);
const { data } = model.parsedTrace();

const print = (node, path) => {
  if (node.entry.ph === "X") console.log(`call ${path}${node.entry.name}`);
  for (const child of node.children) print(child, `${path}${node.entry.name};`);
};
for (const { threads } of data.Renderer.processes.values()) {
  for (const thread of threads.values()) {
    console.log(`thread ${thread.name}`);
    for (const root of thread.tree.roots) print(root, "");
  }
}
for (const { name } of data.UserTimings.performanceMarks) console.log(`mark ${name}`);
for (const { name } of data.UserTimings.performanceMeasures) console.log(`measure ${name}`);
