/* global test */
const { writeFileSync } = require("node:fs");
const exercise = require("./exercise.cjs");

test("a service", async () => {
  const setup = JSON.parse(process.env.SETUP);
  const report = await exercise(require("varve"), require("apache-arrow"), setup);
  writeFileSync(`${setup.folder}/report.json`, JSON.stringify(report));
}, 200_000);
