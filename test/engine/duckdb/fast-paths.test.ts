import fc from "fast-check";
import { expect, test } from "vitest";
import { RowMask } from "../../../src/model/table/row-mask.js";
import { formatScaled, parseScaled } from "../../../src/model/values/value-text.js";
import { without } from "../../../src/storage/cache/ranges.js";
import { MANY, newTable, range, rowsOf } from "../../support/tables.js";
import { runsOf, seedOf } from "../../support/seeds.js";

test("a short decimal reads as it does with an exponent, which takes the general way", () => {
  const text = fc.string({ unit: fc.constantFrom(..."0019-.+ "), maxLength: 16 });
  fc.assert(
    fc.property(text, fc.nat(6), (it, scale) => parseScaled(it, scale) === parseScaled(`${it}e0`, scale)),
    { seed: seedOf(1), numRuns: runsOf(5000) },
  );
  const printed = [0n, 5n, 1990n, -5n, 2n ** 31n - 1n, 2n ** 31n].map((value) => formatScaled(value, 2));
  expect(printed).toEqual(["0.00", "0.05", "19.90", "-0.05", "21474836.47", "21474836.48"]);
});

test("masks and byte ranges behave as sets", () => {
  const some = fc.uniqueArray(fc.nat(70));
  const sorted = (items) => [...new Set(items)].sort((a, b) => a - b);
  const spans = (starts) => starts.map((offset) => ({ offset, length: offset % 7 }));
  const bytesIn = (ranges) => ranges.flatMap(({ offset, length }) => range(offset, offset + length));
  fc.assert(
    fc.property(some, some, (a, b) => {
      const [one, other] = [RowMask.of(a), RowMask.of(b)];
      expect([...one.union(other).positions()]).toEqual(sorted([...a, ...b]));
      const inOne = sorted([...a, ...b]).filter((it) => a.includes(it) !== b.includes(it));
      expect([...one.difference(other).positions()]).toEqual(inOne);
      expect(one.union(other).bits.at(-1)).toBe(0);
      const lacking = sorted(bytesIn(spans(a))).filter((byte) => !bytesIn(spans(b)).includes(byte));
      expect(bytesIn(without(spans(a), spans(b)))).toEqual(lacking);
    }),
    { seed: seedOf(1) },
  );
});

test("text comes back as it went in, whether short, long, repeated or null, under any column name", async () => {
  const name = '"]; throw 1; \u2028`${';
  const table = await newTable("iceberg", { id: "int", [name]: "string" });
  const texts = [null, "", "a\0b", "twelve bytes", "thirteen byte", "éééééé", "a😀", "the same long text again"];
  const rows = range(0, MANY).map((id) => ({ id, [name]: id % 11 < 8 ? texts[id % 11] : `${id}`.repeat(id % 9) }));
  await table.append(rows);
  expect(await rowsOf(table)).toEqual(rows);
});
