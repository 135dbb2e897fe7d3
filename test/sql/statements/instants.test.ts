import { existsSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, createTable, sql } from "../../../src/index.js";
import { FORMATS, idsOf, tempFolder } from "../../support/tables.js";

/** A table whose versions 1 to 4 each add the row of that id, on a machine that is not on UTC. */
async function warehouse(format) {
  vi.stubEnv("TZ", "Asia/Kolkata");
  onTestFinished(() => void vi.unstubAllEnvs());
  const folder = tempFolder();
  const table = await createTable(join(folder, "t"), { format, schema: { id: "int" } });
  for (const id of [1, 2, 3, 4]) await table.append([{ id }]);
  const times = new Map((await table.history()).map(({ version, timestamp }) => [version, timestamp]));
  const lake = await connect({ warehouse: folder });
  const column = async (text, ...values) => (await lake.sql(text, values)).map((row) => Number(Object.values(row)[0]));
  return { table, lake, times, column };
}

/** The time with no zone, and with further digits after its milliseconds. */
const bare = (time, digits = "") => time.toISOString().replace("T", " ").replace("Z", digits);

describe.each(FORMATS)("an instant in SQL on %s", (format) => {
  it("keeps the snapshot of that very time from expiry, however it is written", async () => {
    const { table, times, column } = await warehouse(format);
    const time = times.get(2);
    const inParis = `${bare(new Date(time.getTime() + 3_600_000))}+01:00`;
    const older = format === "delta" ? [0, 1] : [1];
    for (const given of [time, bare(time), bare(time, "999"), inParis]) {
      expect(await column("CALL system.expire_snapshots('t', ?, force => true, dry_run => true)", given)).toEqual(
        older,
      );
    }
    expect((await table.expire({ olderThan: time, force: true })).versions).toEqual(older);
    expect(await idsOf(await table.snapshot({ timestamp: time }))).toEqual([1, 2]);
  });

  it("keeps an orphan file of that very time, and takes one from a millisecond before", async () => {
    const { table, lake } = await warehouse(format);
    const time = new Date(Math.floor(Date.now() / 1000) * 1000 - 60_000);
    const [before, at] = [-0.5, 0].map((offset) => {
      const path = join(table.location, `orphan${offset}.parquet`);
      writeFileSync(path, "");
      utimesSync(path, time, (time.getTime() + offset) / 1000);
      return path;
    });
    await expect(lake.sql("CALL system.remove_orphan_files('t', ?)", [time]).toArray()).rejects.toThrow(/retention/);
    await lake.sql("CALL system.remove_orphan_files('t', ?, force => true)", [bare(time)]);
    expect([existsSync(before), existsSync(at)]).toEqual([false, true]);
  });

  it("is exact to the microsecond in time travel, table_changes and RESTORE", async () => {
    const { lake, times, column } = await warehouse(format);
    const [at, justAfter] = [bare(times.get(2)), bare(times.get(2), "001")];
    const justBefore = bare(new Date(times.get(2) - 1), "999");
    const count = (time) => column("SELECT count(*) FROM t TIMESTAMP AS OF ?", time);
    expect([await count(justBefore), await count(at), await count(justAfter)]).toEqual([[1], [2], [2]]);
    const changed = (first) => column("SELECT id FROM table_changes('t', ?, ?) ORDER BY id", first, times.get(3));
    expect([await changed(at), await changed(justAfter)]).toEqual([[2, 3], [3]]);
    expect(await lake.sql("RESTORE t TO TIMESTAMP AS OF ?", [at])).toMatchObject([{ restoredVersion: 2 }]);
  });

  it("keeps the offset of a TIMESTAMP literal in the library's filters and expressions too", async () => {
    const table = await createTable(tempFolder(), { format, schema: { ts: "timestamptz", note: "string" } });
    await table.append([{ ts: "2024-01-01T10:00:00Z" }]);
    await table.update({
      where: "ts = TIMESTAMP '2024-01-01 12:00:00+02:00'",
      set: { ts: sql`timestamp'2024-06-01 12:00:00-01'`, note: sql`$$TIMESTAMP '10:00Z'$$` },
    });
    expect(await table.scan().toArray()).toEqual([
      { ts: new Date("2024-06-01T13:00:00Z"), note: "TIMESTAMP '10:00Z'" },
    ]);
  });

  it("is stored whole in a property, and no other value passes for a time or an age", async () => {
    const { table, lake, times } = await warehouse(format);
    await lake.sql("ALTER TABLE t SET TBLPROPERTIES ('loaded' = ?)", [times.get(1)]);
    expect((await table.describe()).properties.loaded).toBe(times.get(1).toISOString());
    for (const value of [null, "", true]) {
      await expect(lake.sql("VACUUM t RETAIN ? HOURS FORCE", [value]).toArray()).rejects.toThrow(/number of hours/);
      await expect(lake.sql("CALL system.expire_snapshots('t', ?)", [value]).toArray()).rejects.toThrow(/not a time/);
    }
  });
});

it("keeps an Iceberg snapshot from expiry by the time that it was published, which the history shows", async () => {
  const { table } = await warehouse("iceberg");
  await table.createBranch("audit");
  await table.branch("audit").append([{ id: 5 }]);
  const { timestamp } = await table.fastForward("main", "audit").then(() => table.snapshot());
  await table.dropRef("audit");
  await table.append([{ id: 6 }]);
  expect((await table.expire({ olderThan: timestamp })).versions).toEqual([1, 2, 3, 4]);
});
