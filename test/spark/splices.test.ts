import { expect, it } from "vitest";
import { canonical } from "../support/python.js";
import { ROWS, SAMPLED_IDS, splicedTable } from "../support/spliced.js";
import { matching, spark, sparkTypes } from "./spark.js";

it.each([
  ["delta", { "delta.enableRowTracking": true, "delta.columnMapping.mode": "id" }, "_metadata.row_id"],
  ["iceberg", { "format-version": 3 }, "_row_id"],
])(
  "Spark reads a spliced %s file, by its statistics too, and its rows keep their ids",
  async (format, properties, rowId) => {
    const types = sparkTypes(format);
    const { table, sample } = await splicedTable(format, { types, properties });
    expect(await spark.rows(table, { where: `id IN (${SAMPLED_IDS})` })).toEqual(canonical(sample));
    delete types.digest;
    const updated = sample.find(({ id }) => id === 60_001n);
    expect(await spark.ids(table, matching({ ...types, n: "long", pad: "string" }, updated))).toEqual([60_001]);

    const first = format === "delta" ? 1 : (await table.history()).findLast(({ version }) => version === 1).snapshotId;
    const ids = (at) => `(SELECT id, ${rowId} AS row_id FROM $table ${at})`;
    const same = `SELECT count(*) AS kept FROM ${ids("")} JOIN ${ids(`VERSION AS OF ${first}`)} USING (id, row_id)`;
    expect(await spark.run(table, same)).toEqual([{ kept: ROWS - 1 }]);
  },
);
