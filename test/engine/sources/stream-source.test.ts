import fc from "fast-check";
import { expect, test } from "vitest";
import { openTable } from "../../../src/index.js";
import { seedOf } from "../../support/seeds.js";
import { newTable, range, rowsOf } from "../../support/tables.js";

const SCHEMA = { id: "int", long: "long", at: "timestamptz", money: "decimal(12,2)", small: "decimal(4,1)" };
/** After so many rows, values are kept as numbers where they can be. */
const FIRST = 10_240;
const filler = () => range(0, FIRST).map(() => ({ id: -1 }));

const edges = [0, 1, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 1, 2 ** 32, 2 ** 32 + 1, 2 ** 53 - 1].flatMap((n) => [n, -n]);
const decimal = (digits, scale) =>
  fc
    .integer({ min: 1 - 10 ** digits, max: 10 ** digits - 1 })
    .map((unscaled) => (unscaled / 10 ** scale).toFixed(scale));
const values = fc.record({
  long: fc.oneof(
    fc.constantFrom(...edges, null, "-9223372036854775808"),
    fc.maxSafeInteger(),
    fc.bigInt(-9n, 2n ** 62n),
  ),
  at: fc.oneof(
    fc.constantFrom(
      new Date(-1),
      new Date(9_007_199_254_740),
      new Date(9_007_199_254_741),
      "2024-01-31T01:02:03.000004Z",
    ),
    fc.date({ min: new Date("0001-01-01"), max: new Date("9999-01-01"), noInvalidDate: true }),
  ),
  money: fc.oneof(decimal(9, 2), fc.constantFrom("9999999999.99", "-9999999999.99", "-0.00", "7", "1e3", 2.5, null)),
  small: decimal(4, 1),
});

test("a value is stored alike at the start of a stream and far into it", async () => {
  const rows = fc.sample(values, { seed: seedOf(1), numRuns: 400 }).map((row, id) => ({ id, ...row }));
  const stored = async (source) => {
    const table = await newTable("delta", SCHEMA);
    await table.append(source);
    return rowsOf(await openTable(table.location, { timestamps: "string" }), { where: "id >= 0" });
  };
  const few = await stored(rows);
  expect(few).toHaveLength(400);
  expect(await stored([...filler(), ...rows].values())).toEqual(few);
});

test.each([
  [{ long: 2 ** 53 }, "long"],
  [{ long: 1.5 }, "long"],
  [{ at: new Date(NaN) }, "at"],
  [{ money: "10000000000" }, "money"],
  [{ small: "0.25" }, "small"],
])("%o is refused far into a stream, which is then closed", async (row, column) => {
  const table = await newTable("delta", SCHEMA);
  let isClosed = false;
  function* rows() {
    try {
      yield* [...filler(), row, ...filler()];
    } finally {
      isClosed = true;
    }
  }
  await expect(table.append(rows())).rejects.toMatchObject({ name: "InputError", row: FIRST + 1, column });
  expect([isClosed, await table.scan().count()]).toEqual([true, 0]);
});
