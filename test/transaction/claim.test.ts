import { expect, test } from "vitest";
import { parseSchema } from "../../src/model/schema/schema-spec.js";
import { statisticsOfConstant } from "../../src/model/table/statistics.js";
import { claimOf, defeats } from "../../src/transaction/turns/claim.js";

const NOTHING = { isolation: "serializable", added: [], removed: [], withDeletes: [], appVersions: [] };

/** Whether a file of one value defeats a reader of these values, once the claim has been through a ticket's JSON. */
function isDefeated(type, values, value, schemaOfRival?) {
  const schema = parseSchema({ column: type });
  const reads = { filters: [{ op: "in", field: schema[0], values }], appIds: new Set() };
  const claim = JSON.parse(JSON.stringify(claimOf({ reads }, NOTHING, "main")));
  const file = { spec: { fields: [] }, statistics: () => statisticsOfConstant(value) };
  const rival = { state: { configuration: { schema: schemaOfRival ?? schema } } };
  return defeats(rival, { ...NOTHING, added: [file] }, "main", claim);
}

test.each([
  ["long", 2n ** 62n + 1n, 2n ** 62n],
  ["double", Infinity, 1],
  ["string", 'a"\u{1f600}', "a"],
  ["binary", Buffer.from([0, 255]), Uint8Array.of(0)],
  ["boolean", true, false],
])("a claim keeps a %s exactly", (type, value, other) => {
  expect([isDefeated(type, [value], value), isDefeated(type, [value], other)]).toEqual([true, false]);
});

test("a claim covers every row if its filter is very long, or is on a column that the rival lacks", () => {
  const many = Array.from({ length: 20_000 }, (_, index) => index);
  expect([isDefeated("int", many, -1), isDefeated("int", [1], 2, [])]).toEqual([true, true]);
});
