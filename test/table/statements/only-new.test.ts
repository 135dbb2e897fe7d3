import { appendFileSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { describe, expect, it, onTestFinished } from "vitest";
import { createRuntime, openTable, writeTable } from "../../../src/index.js";
import { fillFolder } from "../../support/folders.js";
import { filesIn, FORMATS, idsOf, newTable, racing, rowsOf, tempFolder } from "../../support/tables.js";

const csv = (...ids) => Object.fromEntries(ids.map((id) => [`${id}.csv`, `id\n${id}\n`]));
const recordOf = ({ location }) => filesIn(join(location, "_varve/loads"));

describe.each(FORMATS)("onlyNew on %s", (format) => {
  async function landing(files, options = {}) {
    const [table, folder] = [await newTable(format, { id: "long", note: "string" }, options), await fillFolder(files)];
    const source = { file: folder, onlyNew: true };
    const load = (more = {}, how = {}) => table.append({ ...source, ...more }, how);
    return { table, folder, source, load, arrive: (more) => fillFolder(more, folder) };
  }

  it("loads each file once, whatever its name and time, and whether or not loaded files stay", async () => {
    const { table, folder, load, arrive } = await landing({});
    expect(await load()).toMatchObject({ committed: false, loadedFiles: [], filesSkipped: 0 });
    await arrive({ ...csv(5, 7), "2.csv": "" });
    expect(await load()).toMatchObject({ rowsInserted: 2, loadedFiles: [`${folder}/5.csv`, `${folder}/7.csv`] });
    expect(await load()).toMatchObject({ committed: false, filesSkipped: 2, changedFiles: [] });
    await arrive(csv(1, 2));
    utimesSync(join(folder, "1.csv"), 1, 1);
    rmSync(join(folder, "7.csv"));
    const link = join(tempFolder(), "link");
    symlinkSync(folder, link);
    expect(await load({ file: [link, folder] })).toMatchObject({ rowsInserted: 2 });
    expect(await idsOf(table)).toEqual([1, 2, 5, 7]);
    expect(await table.offsets()).toEqual({});
    expect(recordOf(table)).toHaveLength(2);
  });

  it("takes a link to a file for that file", async () => {
    const { table, folder, load, arrive } = await landing(csv(1));
    const [file, link] = [join(folder, "1.csv"), join(tempFolder(), "latest.csv")];
    symlinkSync(file, link);
    expect(await load({ file: [link, file] })).toMatchObject({ rowsInserted: 1 });
    await arrive(csv(2));
    rmSync(link);
    symlinkSync(join(folder, "2.csv"), link);
    expect(await load({ file: link })).toMatchObject({ rowsInserted: 1, changedFiles: [] });
    expect(await load()).toMatchObject({ committed: false, changedFiles: [] });
    expect(await idsOf(table)).toEqual([1, 2]);
  });

  it("waits for the content of an empty file that is named, as by a shell's pattern", async () => {
    const { table, folder, load, arrive } = await landing({ ...csv(1), "2.csv": "", "3.jsonl": "" });
    const file = filesIn(folder);
    expect(await load({ file })).toMatchObject({ loadedFiles: [`${folder}/1.csv`] });
    await arrive({ ...csv(2), "3.jsonl": '{"id": 3}' });
    await load({ file });
    expect(await idsOf(table)).toEqual([1, 2, 3]);
  });

  it("creates a table, also in a race, and keeps the columns of folders", async () => {
    const [file, location] = [await fillFolder({ "k=1/a.csv": "id\n1\n" }), join(tempFolder(), "t")];
    const load = () => writeTable(location, { file, onlyNew: true }, { format });
    expect((await Promise.all([load(), load()])).map(({ rowsInserted }) => rowsInserted).sort()).toEqual([0, 1]);
    await fillFolder({ "k=2/a.csv": "id\n2\n" }, file);
    await load();
    expect(await rowsOf(await openTable(location))).toEqual([1n, 2n].map((id) => ({ id, k: id })));
  });

  it("says that a loaded file has changed, until it is reloaded", async () => {
    const events = [];
    const runtime = createRuntime({ onEvent: (event) => event.type === "warning" && events.push(event.code) });
    onTestFinished(() => runtime.close());
    const { table, folder, load, arrive } = await landing(csv(1), { runtime });
    await load();
    await arrive({ "1.csv": "id\n10\n", ...csv(2) });
    const file = `${folder}/1.csv`;
    expect(await load()).toMatchObject({ rowsInserted: 1, changedFiles: [file] });
    expect(events).toEqual(["LOADED_FILE_CHANGED"]);
    await load({ file, reload: true });
    expect(await load()).toMatchObject({ committed: false, changedFiles: [] });
    expect(await idsOf(table)).toEqual([1, 2, 10]);
  });

  it("remembers nothing of a load that fails, or whose file grows meanwhile", async () => {
    const { table, folder, load, arrive } = await landing({ ...csv(1), "2.csv": "id\nx\n" });
    await expect(load()).rejects.toThrow(/2\.csv/);
    const onBadRow = () => appendFileSync(join(folder, "1.csv"), "3\n");
    await expect(load({}, { onBadRow })).rejects.toThrow(/1\.csv changed while it was loaded/);
    await arrive(csv(2));
    await load();
    expect(await idsOf(table)).toEqual([1, 2, 3]);
  });

  it("remembers a file whose rows were all set aside", async () => {
    const { load } = await landing({ "a.csv": "id\nx\n" });
    expect(await load({}, { onBadRow() {} })).toMatchObject({ committed: true, rowsInserted: 0, rowsRejected: 1 });
    expect(await load()).toMatchObject({ committed: false, filesSkipped: 1 });
  });

  it("leaves to a rival the files that it committed first, at any isolation", async () => {
    const { table, source, load } = await landing(csv(1, 2));
    const work = racing(
      (tx) => tx.append(source),
      () => load({ glob: "1.csv" }),
    );
    await table.transaction(work, { isolation: "snapshot" });
    expect([work.runs, await idsOf(table), recordOf(table).length]).toEqual([2, [1, 2], 2]);
  });

  it("goes on when a rival has deleted the part that it was about to read", async () => {
    const { table, source, load, arrive } = await landing(csv(1));
    await load();
    await arrive(csv(2, 3));
    let runs = 0;
    await table.transaction(async (tx) => {
      if (++runs === 1) await load({ glob: "2.csv" });
      await tx.append(source);
    });
    expect(await idsOf(table)).toEqual([1, 2, 3]);
  });

  it("is rolled back with its transaction, and sees that transaction's loads", async () => {
    const { table, source, load } = await landing(csv(1, 2));
    const twice = async (tx) => [await tx.append({ ...source, glob: "1.csv" }), await tx.append(source)];
    await expect(table.transaction((tx) => twice(tx).then(() => Promise.reject(new Error("no"))))).rejects.toThrow(
      "no",
    );
    expect((await table.transaction(twice)).value.map(({ rowsInserted }) => rowsInserted)).toEqual([1, 1]);
    expect([(await load()).committed, await idsOf(table)]).toEqual([false, [1, 2]]);
  });

  it("remembers through a restore, a compaction, expiry and vacuum, but not under another name", async () => {
    const { table, load, arrive } = await landing(csv(1));
    const { version } = await load();
    await arrive(csv(2));
    await load();
    await table.restore({ version });
    await table.append([{ id: 9 }]);
    await table.optimize();
    await table.expire({ olderThan: 0, keepLast: 1, force: true });
    await table.vacuum({ olderThan: 0, force: true });
    const again = await (await openTable(table.location)).append({ file: await arrive({}), onlyNew: true });
    expect([again.filesSkipped, await idsOf(table)]).toEqual([2, [1, 9]]);
    expect(await load({ record: "second" })).toMatchObject({ rowsInserted: 2 });
  });

  it("loads nothing if the record is damaged or gone", async () => {
    const { table, load } = await landing(csv(1));
    await load();
    const [part] = recordOf(table);
    writeFileSync(part, readFileSync(part).fill(0, 10, 12));
    await expect(load()).rejects.toMatchObject({ code: "CORRUPT_TABLE", message: expect.stringMatching(/damaged/) });
    rmSync(join(table.location, "_varve"), { recursive: true });
    await expect(load()).rejects.toMatchObject({ code: "CORRUPT_TABLE", file: part });
  });

  it("merges only new files, and changes nothing if there are none", async () => {
    const { table, source, arrive } = await landing({ "b.csv": "id,note\n1,old\n" });
    const merge = () =>
      table.merge(source, {
        on: ["id"],
        whenMatched: [{ update: "all" }],
        whenNotMatched: [{ insert: "all" }],
        whenNotMatchedBySource: [{ delete: true }],
      });
    await merge();
    await arrive({ "a.csv": "id,note\n1,new\n" });
    await merge();
    expect([(await merge()).committed, await rowsOf(table)]).toEqual([false, [{ id: 1n, note: "new" }]]);
  });

  it("refuses what it could not remember", async () => {
    const { table, source, load } = await landing(csv(1));
    await expect(table.overwrite(source)).rejects.toThrow(/Only an append or a merge/);
    await expect(load({ file: Readable.from([]) })).rejects.toThrow(/cannot be recognised again/);
    await expect(load({ record: "../x" })).rejects.toThrow(/record must be/);
    await expect(load({ onlyNew: false, record: "x" })).rejects.toThrow(/record.*onlyNew/);
    await expect(load({ onlyNew: false, reload: true })).rejects.toThrow(/reload.*onlyNew/);
  });
});

it("loads nothing once a Delta checkpoint has let the application version expire", async () => {
  const properties = { "delta.setTransactionRetentionDuration": "interval 0 seconds", "delta.checkpointInterval": 1 };
  const table = await newTable("delta", { id: "long" }, { properties });
  const source = { file: await fillFolder(csv(1)), onlyNew: true };
  await table.append(source);
  await table.append([{ id: 2 }]);
  await expect((await openTable(table.location)).append(source)).rejects.toThrow(/lost its application version/);
});
