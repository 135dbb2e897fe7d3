import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openTable, UnsupportedError, writeTable } from "../../../src/index.js";
import { loseReply, overtake } from "../../support/commit-point.js";
import { filesIn, idsOf, MODES, newTable, ORDERS, orders, racing, range, tempFolder } from "../../support/tables.js";

async function branched(properties = {}) {
  const table = await newTable("iceberg", ORDERS, { properties });
  await table.append(orders(0, 5));
  await table.createBranch("audit");
  return { table, audit: table.branch("audit"), rival: await openTable(table.location) };
}

const versionsOf = async (table) => Object.fromEntries((await table.refs()).map((ref) => [ref.name, ref.version]));

describe.each(MODES.filter(({ format }) => format === "iceberg"))("a branch on $name", ({ properties }) => {
  it("is written, audited and published", async () => {
    const { table, audit } = await branched(properties);
    await audit.append(orders(5, 8));
    await audit.transaction(async (tx) => {
      await tx.delete({ where: "id = 0" });
      await tx.merge(orders(7, 9), { on: ["id"] });
    });
    expect([await idsOf(table), await idsOf(audit)]).toEqual([range(0, 5), range(1, 9)]);
    expect((await table.history()).map(({ branch }) => branch)).toEqual(["audit", "audit", undefined]);

    const before = Date.now() - 1;
    await table.fastForward("main", "audit");
    await table.delete({ where: "id = 1" });
    expect([await idsOf(table), await idsOf(audit)]).toEqual([range(2, 9), range(1, 9)]);
    expect(await idsOf(await table.snapshot({ timestamp: before }))).toEqual(range(0, 5));
    expect((await audit.history()).map(({ version }) => version)).toEqual([3, 2, 1]);
    expect((await table.history()).filter((it) => it.branch ?? it.operation === "restore")).toEqual([]);
  });

  it("conflicts with its own commits only", async () => {
    const { table, audit, rival } = await branched(properties);
    const elsewhere = racing(
      (tx) => tx.delete({ where: "id = 0" }),
      async () => {
        await rival.delete({ where: "id < 2" });
        await rival.createTag("t");
      },
    );
    await audit.transaction(elsewhere);
    const here = racing(
      (tx) => tx.delete({ where: "id IN (3, 4)" }),
      () => rival.branch("audit").delete({ where: "id = 3" }),
    );
    await audit.transaction(here);
    expect([elsewhere.runs, here.runs]).toEqual([1, 2]);
    expect(await idsOf(table)).toEqual([2, 3, 4]);
    expect(await idsOf(audit)).toEqual([1, 2]);
  });
});

describe("refs", () => {
  it("are created, listed, given retention that commits keep, and dropped", async () => {
    const { table, audit } = await branched();
    const { snapshotId, timestamp } = await table.append(orders(5, 6));
    await table.createTag("old", { at: { version: 1 }, maxRefAgeMs: 5000 });
    await table.setRetention("audit", { maxSnapshotAgeMs: 1000, minSnapshotsToKeep: 3, maxRefAgeMs: 9 });
    await table.setRetention("audit", { maxRefAgeMs: null });
    await table.setRetention("main", { minSnapshotsToKeep: 2 });
    await audit.append(orders(9, 10));
    const refs = await (await openTable(table.location)).refs();
    expect(refs).toMatchObject([
      { name: "main", type: "branch", version: 2, snapshotId, timestamp, minSnapshotsToKeep: 2 },
      { name: "audit", type: "branch", version: 3, maxSnapshotAgeMs: 1000, minSnapshotsToKeep: 3 },
      { name: "old", type: "tag", version: 1, maxRefAgeMs: 5000 },
    ]);
    expect(refs[1]).not.toHaveProperty("maxRefAgeMs");
    expect(await table.history()).toHaveLength(3);
    await table.dropRef("audit");
    expect(await versionsOf(table)).toEqual({ main: 2, old: 1 });
    await expect(idsOf(audit)).rejects.toThrow(/no branch "audit"/);
  });

  it("refuse what is wrong or unclear, and write nothing", async () => {
    const { table, audit } = await branched();
    await table.createTag("t");
    const files = filesIn(table.location);
    const refusals = [
      [() => table.createTag("audit"), /already a branch/],
      [() => table.createBranch("main"), /already a branch/],
      [() => table.createBranch(""), /not empty/],
      [() => table.createBranch("a\nb"), /cannot name a branch/],
      [() => table.createBranch("b", { at: { version: 0 } }), /needs a snapshot/],
      [() => table.createBranch("b", { maxRefAgeMs: 0 }), /whole number from 1/],
      [() => table.setRetention("t", { minSnapshotsToKeep: 2 }), /A tag keeps one snapshot/],
      [() => table.setRetention("main", { maxRefAgeMs: 2 }), /never expires/],
      [() => table.dropRef("main"), /cannot be dropped/],
      [() => table.dropRef("constructor"), /no branch or tag "constructor"/],
      [() => table.fastForward("t", "audit"), /is a tag, not a branch/],
      [() => table.branch("t").append(orders(5, 6)), /is a tag, not a branch/],
      [() => audit.append(orders(5, 6), { txn: { appId: "a", version: 1 } }), /not supported on a branch/],
      [() => audit.alter({ addColumns: { note: "string" } }), /only on the main branch/],
      [() => audit.restore({ version: 1 }), /only on the main branch/],
      [() => audit.snapshot({ timestamp: new Date() }), /only on the main branch/],
      [
        () => writeTable(join(tempFolder(), "t"), orders(0, 1), { format: "iceberg", schema: ORDERS, branch: "b" }),
        /only on the main branch/,
      ],
    ] as const;
    for (const [call, message] of refusals) await expect(call()).rejects.toThrow(message);
    expect(filesIn(table.location)).toEqual(files);
  });

  it("are not fast-forwarded over a commit, even one that lands at the last moment", async () => {
    const { table, audit, rival } = await branched();
    await audit.append(orders(5, 6));
    overtake(() => rival.append(orders(9, 10)));
    await expect(table.fastForward("main", "audit")).rejects.toThrow(/version 3 is not among the ancestors/);
    expect(await idsOf(table)).toEqual([...range(0, 5), 9]);
  });

  it("make a writer that a publication overtakes see the published rows", async () => {
    const { table, audit, rival } = await branched();
    await audit.append(orders(5, 7));
    overtake(() => rival.fastForward("main", "audit"));
    expect(await table.delete({ where: "id >= 4" })).toMatchObject({ rowsDeleted: 3 });
  });

  it("are edited once when a reply is lost, and beside writers", async () => {
    const { table, audit, rival } = await branched();
    loseReply(() => rival.branch("new").append(orders(5, 6)));
    await table.createBranch("new");
    loseReply(() => rival.append(orders(6, 7)));
    await audit.append(orders(7, 8));
    overtake(() => rival.append(orders(8, 9)));
    await table.createTag("t");
    expect(await versionsOf(table)).toEqual({ main: 5, audit: 3, new: 2, t: 5 });
  });

  it("are refused on Delta", async () => {
    const table = await newTable("delta", ORDERS);
    for (const call of [() => table.refs(), () => table.createTag("t"), () => table.fastForward("main", "b")]) {
      await expect(call()).rejects.toThrow(/delta format has no branches or tags/);
    }
    expect(() => table.branch("b")).toThrow(UnsupportedError);
  });
});
