import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { sql } from "../../../src/index.js";
import { PARTITIONINGS, randomBatches, randomFilter, randomSchema } from "../../support/random-rows.js";
import { FORMATS, idsOf, MODES, newTable, rowsOf, WRITERS } from "../../support/tables.js";
import { runsOf, seedOf } from "../../support/seeds.js";

/** For a longer hunt, set VARVE_SEED and VARVE_RUNS. */
const SEED = Number(process.env.VARVE_SEED ?? seedOf(1));
const RUNS = Number(process.env.VARVE_RUNS ?? runsOf(12));

/** The same condition, where neither Varve nor DuckDB can prune by it. */
const unpruned = (filter) => sql`CASE WHEN random() < 2 THEN coalesce((${filter}), false) ELSE true END`;

describe.each(FORMATS)("%s pruning", (format) => {
  const cases = PARTITIONINGS[format].flatMap((partitionBy) => Object.keys(WRITERS).map((name) => [name, partitionBy]));

  it.each(cases.map((entry, index) => [...entry, SEED * 100 + index]))(
    "changes no result with the %s writer, partitioned by %j",
    async (writer, partitionBy, seed) => {
      const mode = MODES.filter((it) => it.format === format)[(seed >> 1) % 2];
      const properties = { ...WRITERS[writer](format), ...mode.properties };
      const options = { partitionBy, properties, timestamps: "string" };
      const table = await newTable(format, randomSchema(format), options);
      const batches = randomBatches(format, partitionBy, {
        seed,
        count: partitionBy.length ? 2 : 8,
        size: partitionBy.length ? 8 : 4,
      });
      for (const batch of batches) await table.append(batch);
      const snapshot = await table.snapshot();
      expect(await rowsOf(snapshot)).toEqual(batches.flat());

      const filters = randomFilter(
        format,
        partitionBy.map((term) => /([\w.]+)\)?$/.exec(term)[1]),
      );
      const answers = [];
      const sameRows = fc.asyncProperty(filters, async (where) => {
        const [pruned, whole] = [where, unpruned(where)].map((filter) =>
          snapshot.scan({ where: filter, columns: ["id"] }),
        );
        const [ids, expected] = await Promise.all([idsIn(pruned), idsIn(whole)]);
        expect(ids).toEqual(expected);
        expect((await whole.plan()).filesSkipped).toBe(0);
        answers.push({ where, ids, skipped: (await pruned.plan()).filesSkipped });
      });
      await fc.assert(sameRows, {
        seed,
        numRuns: RUNS,
        endOnFailure: true,
        unbiased: true,
        includeErrorInReport: true,
      });
      expect(answers.some(({ skipped }) => skipped > 0)).toBe(true);

      // The filters that match least go first, so that later ones have rows left to delete.
      const deletes = answers.filter(({ ids }) => ids.length > 0).sort((a, b) => a.ids.length - b.ids.length);
      let left = batches.flat().map((row) => row.id);
      for (const { where, ids } of deletes.slice(0, RUNS / 4)) {
        const kept = left.filter((id) => !ids.includes(id));
        expect((await table.delete({ where })).rowsDeleted, fc.stringify(where)).toBe(left.length - kept.length);
        expect(await idsOf(table), fc.stringify(where)).toEqual((left = kept));
      }
      // Under a mask, part of the filter is applied by other means.
      for (const { where, ids } of mode.masks ? answers : [])
        expect(await idsOf(table, where), fc.stringify(where)).toEqual(ids.filter((id) => left.includes(id)));
    },
  );

  it.each([
    ["int", [null, 5], "x != 5", [0, 1]],
    ["int", [null, 5], "x = 5", [0]],
    ["int", [1, 2, null], "x = 2", [0, 2]],
    ["double", [1, NaN], "x <= 1", [1]],
    ["double", [1, NaN], "x > 1", [0]],
    [
      "timestamptz",
      ["2024-01-01T00:00:00.080Z", "2024-01-01T00:00:00.080758Z"],
      "x <= '2024-01-01 00:00:00.080Z'",
      [1],
    ],
    ["string", ["p".repeat(40), "p".repeat(41)], `x <= '${"p".repeat(40)}'`, [1]],
  ])("keeps the other rows of a file of %s %j on deleting %s", async (type, values, where, kept) => {
    const table = await newTable(format, { id: "int", x: type });
    await table.append(values.map((x, id) => ({ id, x })));
    await table.delete({ where });
    expect(await idsOf(table)).toEqual(kept);
  });
});

const idsIn = async (scan) => (await scan.toArray()).map((row) => row.id).sort((a, b) => a - b);
