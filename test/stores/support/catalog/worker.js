// One writer process: `worker.js CATALOG TABLE ID COUNT`. It prints a line for each commit, with how it ended.
import { writeSync } from "node:fs";
import { openTable } from "../../../../dist/index.js";

const [uri, name, ...numbers] = process.argv.slice(2);
const [writer, count] = numbers.map(Number);
const table = await openTable(name, { catalog: { uri } });

for (let step = 0; step < count; step++) {
  const id = writer * 1000 + step;
  try {
    const { version } = await table.append([{ id }]);
    writeSync(1, `${JSON.stringify({ id, version })}\n`);
    // It moves no ref that an append asserts, so an append that is in doubt can still land after it.
    if (step === 1) await table.createTag(`writer-${writer}`);
  } catch (error) {
    if (error.code !== "COMMIT_UNKNOWN") throw error;
    writeSync(1, `${JSON.stringify({ id, unknown: true })}\n`);
  }
}
