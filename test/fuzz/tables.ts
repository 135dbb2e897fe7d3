import { readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { vi } from "vitest";
import { createTable } from "../../src/index.js";
import { systemEnvironment } from "../../src/storage/system-environment.js";
import { seeded } from "../simulation/scheduler.js";
import { filesIn, MODES } from "../support/tables.js";
import { row, SCHEMA } from "./schema.js";

const masks = (name) => MODES.find((mode) => mode.name === name).properties;
const NAME_MAPPING = '[{"field-id":1,"names":["id"]},{"field-id":7,"names":["nested"],"fields":[{"names":["flags"]}]}]';

const TABLES = {
  delta_plain: { partitionBy: ["day", "amount"], properties: { "delta.checkpointInterval": 3 } },
  delta_features: {
    properties: {
      ...masks("delta, deletion vectors"),
      "delta.checkpointInterval": 3,
      "delta.checkpointPolicy": "v2",
      "delta.columnMapping.mode": "name",
      "delta.enableChangeDataFeed": true,
      "delta.enableInCommitTimestamps": true,
      "delta.enableRowTracking": true,
    },
  },
  iceberg_2: {
    format: "iceberg",
    partitionBy: ["month(day)", "truncate(1, text)"],
    properties: { ...masks("iceberg, position deletes"), "schema.name-mapping.default": NAME_MAPPING },
  },
  iceberg_3: { format: "iceberg", partitionBy: ["at"], properties: masks("iceberg, deletion vectors") },
};

/**
 * Has Varve write the tables to mutate, and gives the bytes of each one's files by their relative paths. The ids and
 * the clock are fixed, so that a seed gives the same mutations in every run.
 */
export async function writeTables(lake) {
  const random = seeded(1);
  let now = Date.UTC(2025, 0);
  vi.spyOn(systemEnvironment, "now").mockImplementation(() => (now += 1000));
  vi.spyOn(systemEnvironment, "uuid").mockImplementation(random.uuid);
  vi.spyOn(systemEnvironment, "randomId").mockImplementation(random.id);
  const tables = {};
  for (const [name, configuration] of Object.entries(TABLES)) {
    const root = join(lake, name);
    await writeVersions(await createTable(root, { schema: SCHEMA, ...configuration }));
    if (name === "delta_features") inlineVector(root);
    tables[name] = Object.fromEntries(filesIn(root).map((path) => [relative(root, path), readFileSync(path)]));
  }
  vi.restoreAllMocks();
  return tables;
}

/** A Delta table ends with commits after its checkpoint, one of which has the schema. */
async function writeVersions(table) {
  await table.append([1, 2, 11, 12].map(row), { txn: { appId: "app", version: 7 } });
  await table.delete({ where: "id = 2" });
  await table.append([row(3)]);
  if (table.format === "iceberg") {
    await table.createTag("tag");
    await table.createBranch("branch");
    await table.alter({ addColumns: { extra: "int" } });
  } else await table.alter({ addConstraints: { positive: "id > 0 AND length(text) BETWEEN 1 AND 99" } });
  await table.update({ set: { ratio: 9 }, where: "id = 11" });
}

const Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

/** Varve keeps its vectors in files. Other engines also put them in the log, as this does with the newest. */
function inlineVector(root) {
  const commit = filesIn(join(root, "_delta_log")).findLast((path) => path.endsWith(".json"));
  const actions = readFileSync(commit, "utf8").trimEnd().split("\n").map(parseAction);
  const { add } = actions.find((action) => action.add?.deletionVector);
  const { sizeInBytes, cardinality } = add.deletionVector;
  const files = filesIn(root).filter((path) => path.endsWith(".bin"));
  const file = files.map((path) => readFileSync(path)).find((bytes) => bytes.readUInt32BE(1) === sizeInBytes);
  let pathOrInlineDv = "";
  for (let at = 5; at < 5 + sizeInBytes; at += 4) {
    for (const power of [4, 3, 2, 1, 0]) pathOrInlineDv += Z85[Math.floor(file.readUInt32BE(at) / 85 ** power) % 85];
  }
  add.deletionVector = { storageType: "i", pathOrInlineDv, sizeInBytes, cardinality };
  writeFileSync(commit, actions.map((action) => `${JSON.stringify(action)}\n`).join(""));
}

const parseAction = (line) => JSON.parse(line);
