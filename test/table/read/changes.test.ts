import { describe, expect, it } from "vitest";
import { openTable, sql } from "../../../src/index.js";
import { jsonLines, varve } from "../../support/command.js";
import { FORMATS, MODES, newTable, ORDERS, orders } from "../../support/tables.js";

const WITH_FEED = MODES.filter(({ format }) => format === "delta").map((mode) => ({
  ...mode,
  name: `${mode.name}, with a change feed`,
  properties: { ...mode.properties, "delta.enableChangeDataFeed": true },
}));

const SIGNS = { insert: "+", delete: "-", update_preimage: "<", update_postimage: ">" };
const brief = (change) => `${change._commit_version}${SIGNS[change._change_type]}${change.id}${change.customer}`;
const told = async (table, options) => (await table.changes(options).toArray()).map(brief).sort().join(" ");

describe.each([...MODES, ...WITH_FEED])("the changes of $name", ({ format, properties }) => {
  it("are each version's rows, without those that were only copied", async () => {
    const table = await newTable(format, ORDERS, { properties, partitionBy: ["customer"] });
    const row = (id, customer = "a") => ({ id, customer });
    await table.append([1, 2, 3, 4].map((id) => row(id)));
    await table.update({ set: { customer: "b" }, where: "id = 1" });
    await table.delete({ where: "id = 2" });
    await table.merge([{ ...row(3, "b") }, row(5)], { on: ["id"] });
    await table.optimize();
    await table.transaction(async (tx) => {
      await tx.append([row(6, "c")]);
      await tx.delete({ where: "id = 4" });
    });
    const { timestamp } = await table.delete({ where: "customer = 'b'" });

    expect(await told(table, { from: 1, key: ["id"] })).toBe("2<1a 2>1b 3-2a 4+5a 4<3a 4>3b 6+6c 6-4a 7-1b 7-3b");
    expect(await told(table, { to: 2 })).toBe("1+1a 1+2a 1+3a 1+4a 2<1a 2>1b");
    expect(await told(table, { from: 4, to: 5 })).toBe("");
    expect(await told(table, { from: 1, to: 6, net: true, key: ["id"] })).toBe(
      "6+5a 6+6c 6-2a 6-4a 6<1a 6<3a 6>1b 6>3b",
    );
    expect(await told(table, { from: 3, to: 2, net: true })).toBe("2+2a");
    expect(await table.changes({ from: 6 }).toArray()).toMatchObject([
      { _commit_timestamp: timestamp },
      { amount: null },
    ]);
  });
});

describe.each(FORMATS)("the changes of a %s table", (format) => {
  it("count equal rows", async () => {
    const table = await newTable(format, ORDERS);
    const copies = (count) => Array(count).fill({ id: 1, customer: "a" });
    await table.append(copies(3));
    await table.overwrite(copies(1));
    expect([await told(table, { from: 1 }), await table.changes().count()]).toEqual(["2-1a 2-1a", 5]);
  });

  it("come in the newest schema", async () => {
    const table = await newTable(format, { id: "int", customer: "string" }, { partitionBy: ["customer"] });
    await table.append([{ id: 1, customer: "a" }]);
    await table.alter({ addColumns: { tier: "int" }, moveColumns: { tier: "first" } });
    await table.update({ set: { tier: sql`id` } });
    expect(
      (await table.changes().toArray()).map((row) => [row._change_type, row.tier, row.id, row.customer]).sort(),
    ).toEqual([
      ["insert", null, 1, "a"],
      ["update_postimage", 1, 1, "a"],
      ["update_preimage", null, 1, "a"],
    ]);
  });

  it("can be followed as it grows", async () => {
    const table = await newTable(format, ORDERS);
    await table.append(orders(0, 1));
    const [other, controller, seen] = [await openTable(table.location), new AbortController(), []];
    const following = async () => {
      for await (const change of table.changes({ follow: true, pollIntervalMs: 5, signal: controller.signal })) {
        if (seen.push(brief(change)) === 1) await other.append(orders(1, 2));
        else if (seen.length === 2) await other.delete({ where: "id = 0" });
        else controller.abort(new Error("enough"));
      }
    };
    await expect(following()).rejects.toThrow("enough");
    expect(seen).toEqual(["1+0c0", "2+1c1", "3-0c0"]);
  });

  it("are printed by the command, and a wrong range is refused", async () => {
    const table = await newTable(format, ORDERS);
    for (const id of [0, 1]) await table.append(orders(id, id + 1));
    expect(jsonLines(await varve("changes", table.location, "--from", "1", "--json")).map(brief)).toEqual(["2+1c1"]);
    await expect(table.changes({ from: 2, to: 1 }).count()).rejects.toThrow(/comes after/);
    await expect(table.changes({ from: 9 }).count()).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });
  });
});

it("names the oldest readable version when the files of a change were vacuumed", async () => {
  const table = await newTable("delta", ORDERS);
  await table.append(orders(0, 2));
  await table.overwrite(orders(2, 3));
  await table.vacuum({ olderThan: 0, force: true });
  await expect(table.changes({ from: 1 }).toArray()).rejects.toThrow(/oldest version that can be read is 2/);
});
