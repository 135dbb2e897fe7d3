import { randomBytes, randomUUID } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { checkTable, createTable, openTable, sql } from "../../../src/index.js";
import { openStore } from "../../support/runtime.js";

const bytes = (text) => new TextEncoder().encode(text);
const text = (found) => found && new TextDecoder().decode(found);
const ids = async (rows) => (await rows.toArray()).map(({ id }) => id).sort((a, b) => a - b);

/**
 * What every store promises, and a table's life on it. `start` gives `{ root, storage, stop }`, where `root` is a
 * location under which the tests may write. It returns a function that gives that server, for more tests.
 */
export function storeContract(name, start) {
  let server, storage, store, scratch;
  const newFolder = () => `${server.root}/${randomUUID()}`;

  beforeAll(async () => {
    server = await start();
    scratch = mkdtempSync(join(tmpdir(), "varve-contract-"));
    storage = { ...server.storage, cache: { folder: join(scratch, "cache") } };
    store = openStore(server.root, storage);
  }, 600_000);

  afterAll(async () => {
    await server?.stop();
    if (scratch) rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  });

  describe(`${name} as a store`, () => {
    test("reads what was put, whole and in ranges", async () => {
      const file = `${newFolder()}/a/b`;
      await store.put(file, bytes("older and longer"));
      await store.put(file, bytes("0123456789"));
      expect(text(await store.read(file))).toBe("0123456789");
      const part = async (offset, length) => text(await store.read(file, { offset, length }));
      expect(await Promise.all([part(2, 3), part(8, 100), part(10, 5), part(50, 5), part(3, 0)])).toEqual([
        "234",
        "89",
        "",
        "",
        "",
      ]);
      const info = await store.stat(file);
      expect(info.size).toBe(10);
      expect(Math.abs(info.modifiedAt - Date.now())).toBeLessThan(600_000);
    });

    test("tells an empty file from a missing one, and a folder is no file", async () => {
      const folder = newFolder();
      await store.put(`${folder}/empty`, bytes(""));
      expect(text(await store.read(`${folder}/empty`))).toBe("");
      expect(text(await store.read(`${folder}/empty`, { offset: 0, length: 9 }))).toBe("");
      expect(await store.read(`${folder}/none`)).toBeUndefined();
      expect(await store.read(`${folder}/none`, { offset: 0, length: 9 })).toBeUndefined();
      expect(await store.stat(`${folder}/none`)).toBeUndefined();
      expect(await store.stat(folder)).toBeUndefined();
      expect(await store.list(`${folder}/none`)).toEqual([]);
      expect(await store.entries(`${folder}/none`)).toEqual([]);
    });

    test("gives each name to exactly one of many racing writers", async () => {
      const folder = newFolder();
      for (let round = 0; round < 8; round++) {
        const file = `${folder}/${round}`;
        const won = await Promise.all(Array.from({ length: 8 }, (_, i) => store.create(file, bytes(`writer ${i}`))));
        expect(won.filter(Boolean)).toHaveLength(1);
        expect(text(await store.read(file))).toBe(`writer ${won.indexOf(true)}`);
      }
      expect(await store.list(folder)).toEqual([..."01234567"]);
    });

    test("keeps odd names as they are", async () => {
      const folder = `${newFolder()}/day=a%2Fb c+d`;
      const names = ["100%", "a b", "a+b", "a%20b", "a&b=c", "q?#", "x[1]", "é😀", "<'>"].sort();
      for (const file of names) expect(await store.create(`${folder}/${file}`, bytes(file))).toBe(true);
      expect(await store.list(folder)).toEqual(names);
      for (const file of names) expect(text(await store.read(`${folder}/${file}`))).toBe(file);
    });

    test("lists past one page, from a name on, and only what lies directly in the folder", async () => {
      const folder = newFolder();
      const names = Array.from({ length: server.pageSize ?? 1005 }, (_, i) => String(i).padStart(5, "0"));
      await Promise.all(names.map((file) => store.put(`${folder}/${file}`, bytes("x"), { hint: true })));
      await store.put(`${folder}/inner/file`, bytes("x"));
      await store.put(`${folder}x/sibling`, bytes("x"));
      expect(await store.list(folder)).toEqual(names);
      expect(await store.list(folder, { startAfter: names.at(-3) })).toEqual(names.slice(-2));
      const entries = await store.entries(folder);
      expect(entries).toHaveLength(names.length + 1);
      expect(entries.filter(({ kind }) => kind !== "file")).toEqual([{ name: "inner", kind: "folder" }]);
    });

    test("frees a name when its file is deleted", async () => {
      const file = `${newFolder()}/a`;
      await store.create(file, bytes("first"));
      expect(await store.delete(file)).toBe(true);
      await store.delete(file);
      expect(await store.stat(file)).toBeUndefined();
      expect(await store.create(file, bytes("second"))).toBe(true);
    });

    test("takes a large file from the engine, and leases it back", async () => {
      const folder = newFolder();
      const content = randomBytes(17 * 2 ** 20);
      const staging = await store.stagingFolder(folder);
      writeFileSync(join(staging, "big"), content);
      await store.moveIn([{ from: join(staging, "big"), to: `${folder}/data/big` }]);
      expect(readdirSync(staging)).toEqual([]);
      expect(content.equals(await store.read(`${folder}/data/big`))).toBe(true);
      const { files, end } = await store.acquireLocal([`${folder}/data/big`]);
      await files[0].copy?.fill([{ offset: 0, length: content.length }]);
      expect(content.equals(readFileSync(files[0].path))).toBe(true);
      await end();
    });

    test("reaches no other kind of storage", async () => {
      const local = join(scratch, "secret");
      writeFileSync(local, "secret");
      for (const other of server.root.startsWith("/") ? ["s3://bucket/key"] : [local, `file://${local}`]) {
        const calls = [
          store.read(other),
          store.stat(other),
          store.acquireLocal([other]),
          store.delete(other),
          store.list(other),
        ];
        for (const { reason } of await Promise.allSettled(calls)) expect(reason?.code).toBe("UNSUPPORTED");
      }
    });
  });

  describe.each(["delta", "iceberg"])(`${name} with a %s table`, (format) => {
    test("writes, changes, travels, compacts, cleans up and checks", async () => {
      const location = newFolder();
      const schema = { id: "int", city: "string", note: "string" };
      const table = await createTable(location, { format, schema, partitionBy: ["city"], storage });
      const rows = (from, count) =>
        Array.from({ length: count }, (_, i) => ({ id: from + i, city: ["a/b c", "é+%", null][i % 3], note: "n" }));
      const first = await table.append(rows(0, 6));
      await table.append(rows(6, 6));
      await table.delete({ where: "id = 1" });
      await table.update({ set: { note: sql`note || '!'` }, where: "id = 2" });
      await table.merge([{ id: 3, city: "x", note: "moved" }, ...rows(12, 1)], { on: ["id"] });
      const expected = [0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];
      const other = await openTable(location, { storage });
      expect(await ids(other.scan())).toEqual(expected);
      expect(await other.scan({ where: "id = 2" }).toArray()).toEqual([{ id: 2, city: null, note: "n!" }]);
      expect(await ids((await other.snapshot({ version: first.version })).scan())).toEqual([0, 1, 2, 3, 4, 5]);

      await table.optimize();
      await table.expire({ olderThan: 0, force: true });
      await table.vacuum({ olderThan: 0, force: true });
      expect(await ids((await openTable(location, { storage })).scan())).toEqual(expected);
      await expect(other.snapshot({ version: first.version })).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });
      expect((await checkTable(location, { storage, deep: true })).problems).toEqual([]);
    });

    test("tells its changes, is restored, and is mirrored in the other format", async () => {
      const location = newFolder();
      const table = await createTable(location, { format, schema: { id: "int" }, storage });
      const { version } = await table.append([{ id: 1 }, { id: 2 }]);
      await table.delete({ where: "id = 1" });
      expect(await table.changes({ from: version }).toArray()).toMatchObject([{ id: 1, _change_type: "delete" }]);
      await table.restore({ version });
      const mirror = await table.convert({ to: format === "delta" ? "iceberg" : "delta" });
      expect(await ids((await openTable(mirror.location, { storage })).scan())).toEqual([1, 2]);
    });

    test("loses no row of racing handles", async () => {
      const location = newFolder();
      await createTable(location, { format, schema: { id: "int" }, storage });
      const write = async (_, writer) => {
        const table = await openTable(location, { storage });
        for (let i = 0; i < 3; i++) await table.append([{ id: writer * 3 + i }]);
      };
      await Promise.all(Array.from({ length: 4 }, write));
      expect(await ids((await openTable(location, { storage })).scan())).toEqual([...Array(12).keys()]);
    });
  });

  return () => ({ ...server, storage });
}
