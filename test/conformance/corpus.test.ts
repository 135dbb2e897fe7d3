import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { describe, expect, it } from "vitest";
import { editFooter } from "../../src/engine/parquet/footer/footer-edits.js";
import { openTable } from "../../src/index.js";
import { FORMATS, tempFolder } from "../support/tables.js";
import { columnNames, countDifferences, expectedRows } from "./expected-rows.js";
import { exactText } from "./text.js";

const CORPUS = process.env.VARVE_CONFORMANCE;

/** For each cause that the corpus states, the code and the words of Varve's error. */
const REFUSALS = [
  [/^no snapshot has this id/, "VERSION_NOT_FOUND", /snapshot.* 1234/],
  [/^the manifest list .* is missing/, "CORRUPT_TABLE", /snap-7342794868382145167.*\.avro.* missing/],
  [/^current-schema-id names no schema/, "CORRUPT_TABLE", /metadata\.json.*schema/],
  [/^unsupported format version 42/, "UNSUPPORTED", /version 42/],
  [/^version 14 does not exist/, "VERSION_NOT_FOUND", /14.*13/],
  [/^the log is truncated/, "VERSION_NOT_FOUND", /oldest.* 2/],
  [/^a data file .* was vacuumed/, "VERSION_NOT_FOUND", /vacuumed.*oldest version that can be read is \d/],
  [/^a deletion vector file is not at/, "CORRUPT_TABLE", /deletion_vector_.*\.bin.* missing/],
  [/^gap in the log at version 1/, "CORRUPT_TABLE", /0{19}1\.json/],
  [/^reader version 99/, "UNSUPPORTED", /reader version 99/],
  [/^unknown reader feature catalogOwned/, "UNSUPPORTED", /catalogOwned/],
  [/^reader feature catalogManaged/, "UNSUPPORTED", /catalogManaged/],
  [/^the log has no protocol/, "CORRUPT_TABLE", /no protocol/],
  [/^the log has no metaData/, "CORRUPT_TABLE", /no metaData/],
  [/^the checkpoint .* has no protocol/, "CORRUPT_TABLE", /0{18}10\.checkpoint.*no protocol/],
  [/^there is no _delta_log/, "TABLE_NOT_FOUND", /no _delta_log/],
  [/^ORC/, "UNSUPPORTED", /ORC/],
];

if (!CORPUS) {
  console.warn("Skipped the tables that other engines wrote: VARVE_CONFORMANCE does not name their folder.");
  it.skip("reads the tables that other engines wrote");
}

for (const format of CORPUS ? FORMATS : []) {
  const cases = JSON.parse(readFileSync(join(CORPUS, format, "cases.json"), "utf8"));

  describe(`${format} tables that other engines wrote`, () => {
    it.each(cases.map((entry) => [entry.name, entry]))("%s", async (name, { checks, metadataFile = "" }) => {
      const folder = tempFolder();
      execFileSync("tar", ["-xzf", join(CORPUS, format, `${name}.tar.gz`), "-C", folder]);
      const root = join(folder, "table");
      const location = join(root, metadataFile);
      const errorOf = (check) => (name === "mixed-parquet-and-orc" && check.rows > 1 ? "ORC" : check.error);
      const exported = checks.findLast((check) => !errorOf(check));
      for (const check of checks) {
        const error = errorOf(check);
        await (error ? expectRefusal(location, check, error) : expectRows(location, check, folder, check === exported));
      }

      const latest = checks.find((check) => (check.version ?? check.snapshotId ?? null) === null && !check.error);
      if (latest && format === "delta" && deleteCheckpointedCommits(root)) await expectRows(root, latest, folder);
    });
  });
}

async function read(location, { version, snapshotId }) {
  const table = await openTable(location, { timestamps: "string" });
  const scan = (await table.snapshot({ version: version ?? undefined, snapshotId: snapshotId ?? undefined })).scan();
  return { scan, rows: await scan.toArray() };
}

async function expectRows(location, check, folder, alsoExported = false) {
  const [{ scan, rows }, expected] = await Promise.all([
    read(location, check),
    expectedRows(join(folder, check.expected)),
  ]);
  const differences = difference(rows, expected);
  expect(differences, [check.expected, ...differences].join("\n")).toEqual([]);
  expect([rows.length, await scan.count()]).toEqual([check.rows, check.rows]);
  expect(Object.keys(rows[0] ?? {})).toEqual(Object.keys(expected[0] ?? {}));
  if (alsoExported) await expectExport(scan, expected, join(folder, check.expected));
}

async function expectExport(scan, expected, expectedFile) {
  const path = join(tempFolder(), "export.parquet");
  expect(await scan.toFile(path)).toBe(expected.length);
  expect(await columnNames(path)).toEqual(await scan.columns());
  // Making objects of so many rows again would take seconds.
  if (expected.length > 5000) return expect(await countDifferences(path, expectedFile)).toBe(0);
  // Without its annotation (the logical type 16), a variant is read as its two byte strings, as in the expected rows.
  editFooter(path, ({ field_2: schema }) => {
    for (const element of schema) if (element.field_10?.field_16) element.field_10 = undefined;
  });
  expect(difference(await expectedRows(path), expected)).toEqual([]);
}

async function expectRefusal(location, check, cause) {
  const [, code, words] = REFUSALS.find(([stated]) => stated.test(cause));
  const error = await read(location, check).catch((failure) => failure);
  expect({ code: error.code, message: error.message }).toEqual({ code, message: expect.stringMatching(words) });
}

/** The first few rows that one side has more often than the other. */
function difference(actual, expected) {
  const surplus = new Map();
  const tally = (row, step) => surplus.set(exactText(row), (surplus.get(exactText(row)) ?? 0) + step);
  for (let index = 0; index < Math.max(actual.length, expected.length); index++) {
    // Rows mostly come in the same order, and then need no text.
    if (isDeepStrictEqual(actual[index], expected[index])) continue;
    if (index < actual.length) tally(actual[index], 1);
    if (index < expected.length) tally(expected[index], -1);
  }
  const side = (sign) =>
    [...surplus.keys()]
      .filter((row) => surplus.get(row) * sign > 0)
      .sort()
      .slice(0, 3);
  return [...side(1).map((row) => `unexpected ${row}`), ...side(-1).map((row) => `missing ${row}`)];
}

/** Deletes the commits before the newest checkpoint, and says whether there were any. */
function deleteCheckpointedCommits(root) {
  const log = join(root, "_delta_log");
  const names = readdirSync(log);
  const newest = Math.max(...names.filter((name) => /^\d{20}\.checkpoint\./.test(name)).map((name) => parseInt(name)));
  const earlier = names.filter(
    (name) => /^\d{20}\.(json|crc|\d+\.compacted\.json)$/.test(name) && parseInt(name) < newest,
  );
  for (const name of earlier) rmSync(join(log, name));
  return earlier.length > 0;
}
