// A short run through Varve, in both formats. The tables are made in a temporary folder and removed at the end.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createTable, sql } from "varve";

const CUSTOMERS = ["Ada", "Grace", "Edsger", "Barbara", "Donald"];

function sample(from, to) {
  return Array.from({ length: to - from }, (_, index) => {
    const id = from + index;
    const placed_at = new Date(Date.UTC(2024, 0, 1 + Math.floor(id / 50), id % 24));
    return { id, customer: CUSTOMERS[id % 5], amount: `${10 + (id % 40)}.90`, placed_at };
  });
}

async function tour(location, format, partitionBy) {
  console.log(`\n=== ${format}, partitioned by ${partitionBy} ===\n`);
  const orders = await createTable(location, {
    format,
    schema: { id: "long not null", customer: "string", amount: "decimal(12,2)", placed_at: "timestamptz" },
    partitionBy: [partitionBy],
  });

  const commits = [];
  async function step(story, write) {
    const result = await write;
    commits.push(result);
    console.log(`${story.padEnd(34)} version ${result.version}, files +${result.filesAdded} -${result.filesRemoved}`);
  }
  await step("Write 100 orders.", orders.append(sample(0, 100)));
  await step("Append 50 more.", orders.append(sample(100, 150)));
  await step("Double the amount of 10.", orders.update({ set: { amount: sql`amount * 2` }, where: "id < 10" }));
  await step("Delete 5.", orders.delete({ where: sql`id >= ${145}` }));

  console.log("\nEvery version can still be read, by number and by time:");
  for (const { version, timestamp } of commits) {
    const [byNumber, byTime] = [await orders.snapshot({ version }), await orders.snapshot({ timestamp })];
    const [first] = await byNumber.scan({ where: "id = 1" }).toArray();
    console.log(
      `  version ${version}: ${await byNumber.scan().count()} rows, order 1 is ${first.amount}; ` +
        `at ${timestamp.toISOString()}: ${await byTime.scan().count()} rows`,
    );
  }

  const scan = orders.scan({
    where: "customer = 'Ada' AND placed_at >= '2024-01-03'",
    columns: ["id", "amount"],
    limit: 2,
  });
  const { filesRead, filesSkipped } = await scan.plan();
  console.log(`\nA filtered scan reads ${filesRead} of ${filesRead + filesSkipped} files:`, await scan.toArray());

  console.log("\nA value that does not fit is refused, never rounded:");
  await orders.append([{ id: 150, amount: "1.005" }]).catch((error) => console.log(`  ${error.message}`));

  console.log("\nThe history, newest first:");
  for (const { version, operation, filter } of await orders.history()) {
    console.log(`  ${version}  ${operation}${filter ? ` where ${filter}` : ""}`);
  }
}

const lake = await mkdtemp(join(tmpdir(), "varve-tour-"));
try {
  await tour(join(lake, "delta"), "delta", "customer");
  await tour(join(lake, "iceberg"), "iceberg", "day(placed_at)");
} finally {
  await rm(lake, { recursive: true });
}
