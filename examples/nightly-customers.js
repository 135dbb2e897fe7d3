// Keeps a table of customers up with a nightly export, and erases a customer for good on request.
//
//   node nightly-customers.js LAKE load EXPORT.csv [delta|iceberg]
//   node nightly-customers.js LAKE erase ID
//
// Nothing else may use the table during an erasure, which ends all time travel to before it.
import { join } from "node:path";
import { createTable, openTable, sql } from "varve";

// Only the id has statistics, since those would copy the least and the greatest name and address of each file into the
// metadata.
const PROPERTIES = {
  delta: { "delta.dataSkippingStatsColumns": "id" },
  iceberg: {
    "write.metadata.metrics.default": "counts",
    "write.metadata.metrics.column.id": "full",
  },
};

async function load(lake, file, format = "delta") {
  const customers = await createTable(join(lake, "customers"), {
    format,
    schema: { id: "long not null", name: "string", email: "string" },
    mergeOnRead: true, // so that a night's few changes rewrite no file
    properties: PROPERTIES[format],
    ifNotExists: true,
  });
  const erased = await createTable(join(lake, "erased"), { format, schema: "id long not null", ifNotExists: true });

  // An export may still have a customer who has been erased here.
  const ids = (await erased.scan().toArray()).map(({ id }) => id);
  const { rowsInserted, rowsUpdated } = await customers.merge(
    { file },
    {
      on: ["id"],
      whenMatched: [
        { where: "(target.name, target.email) IS DISTINCT FROM (source.name, source.email)", update: "all" },
      ],
      whenNotMatched: [{ where: sql`source.id NOT IN (${ids})`, insert: "all" }],
    },
  );
  console.log(`${rowsInserted} new, ${rowsUpdated} changed`);
}

async function erase(lake, text) {
  const id = BigInt(text);
  const [customers, erased] = [await openTable(join(lake, "customers")), await openTable(join(lake, "erased"))];
  // Each step can be run again, so after a crash, just start over.
  await erased.merge([{ id }], { on: ["id"] });
  const { rowsDeleted } = await customers.delete({ where: sql`id = ${id}` });
  // So far the row is only hidden. These rewrite its file, forget the versions that had it, and delete their files.
  await customers.optimize();
  await customers.expire({ olderThan: 0, force: true });
  const { files } = await customers.vacuum({ olderThan: 0, force: true });
  console.log(`${rowsDeleted} erased, ${files.length} files deleted`);
}

const [lake, task, ...rest] = process.argv.slice(2);
if (task === "load") await load(lake, ...rest);
else if (task === "erase") await erase(lake, ...rest);
else throw new Error("Give a folder, and then load or erase.");
