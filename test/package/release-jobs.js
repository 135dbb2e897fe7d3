// Does one job with the release whose library is named, and prints the result: LIBRARY JOB ARGUMENTS_AS_JSON
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

const [library, name, args] = process.argv.slice(2);
const { openTable } = await import(library);
const rowFor = (id) => ({ id, text: `row ${id}` });

const JOBS = {
  async audit(table) {
    const rows = await table.scan().toArray();
    const { problems } = await table.check({ deep: true });
    await table.history();
    const { properties } = await table.describe();
    // A shallow Iceberg clone forbids cleanup to engines that do not know it.
    if (properties["gc.enabled"] !== "false") await table.vacuum({ olderThan: 0, force: true });
    return { rows: rows.map(({ id, text }) => [Number(id), text]).sort(([a], [b]) => a - b), problems };
  },

  append: async (table, id) => (await table.append([rowFor(id)])).version,

  expire: async (table) => (await table.expire({ olderThan: 0, keepLast: 1, force: true })).versions,

  /** Each round adds a row and counts itself in row 0. Every fourth also deletes the row before it. */
  async write(table, { worker, workers, rounds, gate, isNew }) {
    const writer = table.writer(isNew ? { key: ["id"] } : {});
    for (let round = 0; round < rounds; round++) {
      // The workers start each round together, so that none can finish before the others have begun.
      writeFileSync(join(gate, `${worker}-${round}`), "");
      while (readdirSync(gate).length < workers * (round + 1)) await setTimeout(10);
      const id = worker * 1000 + round;
      await (round % 2 ? writer.write(rowFor(id)) : table.append([rowFor(id)]));
      await table.transaction(async (tx) => {
        const [{ count }] = await tx.scan({ where: "id = 0" }).toArray();
        await tx.update({ set: { count: count + 1 }, where: "id = 0" });
      });
      if (round % 4 === 3) await table.delete({ where: `id = ${id - 1}` });
      if (round % 10 === 5) await (isNew ? table.maintain() : table.optimize());
    }
    await writer.close();
    return rounds;
  },
};

const [location, ...others] = JSON.parse(args);
const table = await openTable(location, { retry: { maxAttempts: 1000, totalTimeoutMs: 240_000 } });
console.log(JSON.stringify(await JOBS[name](table, ...others)));
