import { dirname } from "node:path";
import { expect, test } from "vitest";
import { connect } from "../../../src/index.js";
import { FORMATS, newTable } from "../../support/tables.js";

/** Enough for masks to be joined with the rows. */
const ROWS = 300_000;

// A mask is a list of positions, a string of bits or a table of words, by how many rows it has.
test.each(FORMATS.flatMap((format) => [2000, 7].map((every) => [format, every])))(
  "no condition fails on a deleted row, and none finds one: %s, one in %d",
  async (format, every) => {
    const table = await newTable(format, { id: "int", code: "string" }, { mergeOnRead: true });
    const lake = await connect({ warehouse: dirname(table.location) });
    await lake.sql(
      `INSERT INTO "table" SELECT i, if(i % ${every} = 0, 'x', (i % 5)::VARCHAR) FROM range(${ROWS}) t(i)`,
    );
    await table.delete({ where: "code = 'x'" });
    const live = ROWS - Math.ceil(ROWS / every);
    const answers = {
      "WHERE code::INT >= 0": live,
      "JOIN range(5) r(n) ON code::INT = n": live,
      "JOIN range(5) r(n) ON n = 1 WHERE code::INT + n > 0": live,
      "WHERE id // (id % $every) >= 0": live,
      "WHERE code LIKE '%x%'": 0,
      "JOIN range(0, $rows, $every) r(n) ON id = n": 0,
      "LEFT JOIN range(3) r(n) ON id = n": live,
      "WHERE id NOT IN (SELECT 1)": live - 1,
    };
    for (const [clause, count] of Object.entries(answers)) {
      const text = `SELECT count(code)::INT AS n FROM "table" ${clause}`;
      expect([clause, await lake.sql(text.replaceAll("$every", every).replace("$rows", ROWS))]).toEqual([
        clause,
        [{ n: count }],
      ]);
    }
  },
);
