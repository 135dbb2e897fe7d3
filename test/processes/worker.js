// One writer process: `worker.js JOB TABLE ID COUNT`. It prints a line for each acknowledged commit.
import { writeSync } from "node:fs";
import { openTable, sql } from "../../dist/index.js";

const [job, location, ...numbers] = process.argv.slice(2);
const [id, count] = numbers.map(Number);
const table = await openTable(location);

const JOBS = {
  append: (step) => table.append([{ id: id * 1000 + step }]),
  increment: () => table.update({ set: { balance: sql`balance + 1` }, where: "id = 0" }),
  transfer: (step) =>
    table.transaction(async (tx) => {
      const [from, to] = [(id + step) % 4, (id + step + 1 + (step % 3)) % 4];
      const [account] = await tx.scan({ where: sql`id = ${from}` }).toArray();
      const amount = Math.min(account.balance, 1 + ((id * 7 + step) % 60));
      await tx.update({ set: { balance: account.balance - amount }, where: sql`id = ${from}` });
      await tx.update({ set: { balance: sql`balance + ${amount}` }, where: sql`id = ${to}` });
      await tx.append([{ id: id * 1000 + step }]);
    }),
};

for (let step = 0; step < count; step++) {
  await JOBS[job](step);
  writeSync(1, `${id * 1000 + step}\n`);
}
