// Adds a release's tables: `npm run bundle && node test/releases/write.js NAME POSTGRES_URL`.
// The address is that of an empty database with `wal_level = logical`, on a server that can be thrown away.
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { LAKE, PACKED } from "./place.js";
import { TABLES } from "./tables.js";
import { asExpected } from "./text.js";

const folder = fileURLToPath(new URL(process.argv[2], import.meta.url));
// Both fail if they exist.
mkdirSync(folder);
mkdirSync(LAKE);

/** By table: the rows of its versions, and what a program would have saved beside it. */
const [expected, saved] = [{}, {}];
for (const [path, write, argument] of TABLES) {
  expected[path] = [];
  const step = async (writing, rows) =>
    expected[path].push({ version: (await writing).version, rows: asExpected(rows) });
  saved[path] = await write({ location: join(LAKE, path), step }, argument);
}

cpSync(LAKE, folder, { recursive: true });
rmSync(LAKE, { recursive: true });
for (const name of readdirSync(folder, { recursive: true })) {
  const path = join(folder, name);
  if (statSync(path).size < 2 ** 20) continue;
  writeFileSync(path + PACKED, gzipSync(readFileSync(path)));
  rmSync(path);
}
for (const [name, value] of Object.entries({ expected, saved }))
  writeFileSync(join(folder, `${name}.json`), `${JSON.stringify(value, undefined, 2)}\n`);
