// What the child process does with each kind of input. `attempt` runs one operation and judges how it fails.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { translateSpark } from "../../src/engine/expression/from-spark/expression.js";
import { decodeDeletionVector } from "../../src/formats/codecs/deletion-vector.js";
import { readParquetActions } from "../../src/formats/delta/checkpoint/checkpoint-rows.js";
import { logOf } from "../../src/formats/delta/log/log.js";
import { decodeDataFile } from "../../src/formats/iceberg/avro/data-files.js";
import { AvroFiles } from "../../src/formats/iceberg/avro/files.js";
import { ResolvedMetadata } from "../../src/formats/iceberg/metadata/resolved-metadata.js";
import { entrySchema, MANIFEST_FILE } from "../../src/formats/iceberg/manifest/manifest-schemas.js";
import { parseMetadata } from "../../src/formats/iceberg/metadata/metadata-parser.js";
import { encodeMetadata } from "../../src/formats/iceberg/metadata/metadata-text.js";
import { checkTable, connect, openTable } from "../../src/index.js";
import { parsePartitioning } from "../../src/model/table/partitioning.js";
import { parseSchema } from "../../src/model/schema/schema-spec.js";
import { tokenize } from "../../src/sql/tokens/tokens.js";
import { MemoryStore } from "../../src/storage/memory-store.js";
import { row, SCHEMA } from "./schema.js";
import { FILTERS } from "./texts.js";

const DAMAGE = ["CORRUPT_TABLE", "UNSUPPORTED"];
const WRONG_TEXT = ["INVALID_INPUT", "UNSUPPORTED"];
/**
 * A mutation can leave a sound table that lacks the columns or the versions which an operation names, or whose
 * partitions make a folder's name longer than the disk allows.
 */
const MISMATCH = [...DAMAGE, "INVALID_INPUT", "VERSION_NOT_FOUND", "ENAMETOOLONG"];

const schema = parseSchema(SCHEMA);

/** These run on every table that opens. */
const READS = {
  describe: (table) => table.describe(),
  history: (table) => table.history(),
  scan: (table) => table.scan().toArray(),
};

/** These cost more, so each input runs a few of them. */
const OTHERS = Object.entries({
  filter: (table, choice) => table.scan({ where: FILTERS[choice % 3] }).count(),
  changes: (table) => table.changes().toArray(),
  "time travel": async (table, choice) => (await table.snapshot({ version: 1 + (choice % 4) })).scan().plan(),
  "deep check": (table) => table.check({ deep: true }),
  vacuum: (table) => table.vacuum({ dryRun: true }),
  expire: (table) => table.expire({ dryRun: true }),
  append: (table) => table.append([row(30)]),
  delete: (table) => table.delete({ where: "id = 1" }),
  alter: (table) => table.alter({ addColumns: { added: "int" } }),
  restore: (table) => table.restore({ version: 2 }),
  optimize: (table) => table.optimize(),
});

export function targets({ lake, tables }, attempt) {
  /** Leaves the lake with one table in it. */
  function layOut(name, files) {
    for (const old of readdirSync(lake)) rmSync(join(lake, old), { recursive: true });
    for (const [path, bytes] of Object.entries(files)) {
      mkdirSync(dirname(join(lake, name, path)), { recursive: true });
      writeFileSync(join(lake, name, path), bytes);
    }
    return join(lake, name);
  }
  async function storeWith(bytes) {
    const store = new MemoryStore(() => 0);
    await store.put("file", bytes);
    return store;
  }
  const bind = (metadata) => new ResolvedMetadata(metadata, metadata["current-schema-id"], "table", "file");
  const partitionTuples = {};
  const partitionTuple = (table) =>
    (partitionTuples[table] ??= bind(
      parseMetadata(tables[table]["metadata/v1.metadata.json"]),
    ).configuration.spec.tuple);

  return {
    avro: ({ table, name, bytes }) =>
      attempt("decode", DAMAGE, async () => {
        const avro = new AvroFiles(await storeWith(bytes));
        await avro.decode(
          await avro.open("file"),
          name.includes("snap-") ? MANIFEST_FILE : entrySchema(partitionTuple(table)),
          () => {},
        );
      }),
    // A manifest is as good as a data file here: it has records, lists, maps and unions.
    rows: ({ bytes }) =>
      attempt("decode", DAMAGE, async () => {
        for await (const batch of decodeDataFile(bytes, "file", { size: 0, rows: 0 }).batches) void batch;
      }),
    checkpoint: ({ bytes }) =>
      attempt("decode", DAMAGE, async () => {
        const kinds = ["add", "remove", "metaData", "protocol", "txn", "domainMetadata", "sidecar"];
        for await (const batch of readParquetActions(logOf("table", await storeWith(bytes)), "file", kinds)) void batch;
      }),
    async metadata({ bytes }) {
      const metadata = await attempt("parse", DAMAGE, () => parseMetadata(bytes, "file"));
      if (!metadata || !(await attempt("bind", DAMAGE, () => bind(metadata)))) return;
      await attempt("write and parse again", [], () => parseMetadata(encodeMetadata(metadata), "file"));
    },
    bitmap: ({ bytes, count }) =>
      attempt("decode", DAMAGE, () => decodeDeletionVector(bytes, { location: "file", count, rows: undefined })),
    type: ({ text }) => attempt("parse", WRONG_TEXT, () => parseSchema(text)),
    partitioning: ({ text }) => attempt("parse", WRONG_TEXT, () => parsePartitioning([text], schema)),
    constraint: ({ text }) => attempt("translate", WRONG_TEXT, () => translateSpark(text, schema)),
    tokens: ({ text }) => attempt("tokenize", WRONG_TEXT, () => tokenize(text)),
    async filter({ table, text }) {
      const opened = await openTable(layOut(table, tables[table]));
      await attempt("scan", WRONG_TEXT, () => opened.scan({ where: text }).count());
    },
    async statement({ table, text }) {
      layOut(table, tables[table]);
      const connection = await connect({ warehouse: lake });
      const codes = [...WRONG_TEXT, "TABLE_NOT_FOUND", "TABLE_EXISTS", "VERSION_NOT_FOUND"];
      await attempt("run", codes, async () => await connection.sql(text.replace(/\bt\b/g, table)));
      await connection.close();
    },
    async table({ table: name, name: file, bytes, choice }) {
      const root = layOut(name, { ...tables[name], [file]: bytes });
      await attempt("check", ["UNSUPPORTED"], () => checkTable(root));
      const table = await attempt("open", DAMAGE, () => openTable(root));
      if (!table) return;
      for (const [operation, run] of Object.entries(READS)) await attempt(operation, DAMAGE, () => run(table));
      for (const shift of [0, 8, 16]) {
        const [operation, run] = OTHERS[(choice >> shift) % OTHERS.length];
        await attempt(operation, MISMATCH, () => run(table, choice));
      }
    },
  };
}
