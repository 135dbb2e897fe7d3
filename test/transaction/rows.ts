import { parsePartitioning } from "../../src/model/partitioning.js";
import { ALL_ROWS } from "../../src/model/predicate.js";
import { parseSchema } from "../../src/model/schema-spec.js";
import { statisticsOfMetrics } from "../../src/model/statistics.js";

export const ROOT = "/t";
const SCHEMA = parseSchema({ key: "int", tag: "string" });
const [KEY] = SCHEMA;

/** A row is text such as `3:a`: its key, then a tag. */
export const keyOf = (row) => parseInt(row);

/** With no keys, every row. */
export const keyIn = (keys?) => (keys ? { op: "in", field: KEY, values: keys.toSorted((a, b) => a - b) } : ALL_ROWS);

export function draftOf(format, { partitionBy = [], properties = {} } = {}) {
  return format.draft({ schema: SCHEMA, partitioning: parsePartitioning(partitionBy, SCHEMA), properties });
}

/** Stands in for the engine. A data file is an empty file on the store, with true statistics and its rows kept here. */
export class Rows {
  readonly #byLocation = new Map();

  /** The live rows of the files, sorted. */
  in(files) {
    return files.flatMap((file) => this.#byLocation.get(file.location)).sort();
  }

  async of(state) {
    return this.in((await state.files(ALL_ROWS)).files);
  }

  /** One file, or one for each partition. */
  async write(store, { spec }, rows, willWrite = (_location) => void _location) {
    const partitions = spec.fields.length > 0 ? [...new Set(rows.map(keyOf))].map((key) => [key]) : [[]];
    const files = [];
    for (const partition of rows.length > 0 ? partitions : []) {
      const own = rows.filter((row) => partition.every((key) => key === keyOf(row)));
      const file = newFile(`data/${this.#byLocation.size}.parquet`, spec, partition, own.map(keyOf));
      this.#byLocation.set(file.location, own);
      willWrite(file.location);
      await store.put(file.location, new Uint8Array());
      files.push(file);
    }
    return files;
  }

  /** The statements of a transaction. `log` gathers what they saw and did, in rows. */
  statements(transaction, store) {
    const log = { reads: [], inserted: [], deleted: [] };
    const isIn = (keys) => (row) => !keys || keys.includes(keyOf(row));
    const read = async (keys?) => {
      const { files } = await transaction.files(keyIn(keys));
      const rows = this.in(files).filter(isIn(keys));
      log.reads.push({
        matches: isIn(keys),
        rows: rows.filter((row) => !log.inserted.includes(row)),
        gone: log.deleted,
      });
      return { files, rows };
    };
    const change = async (operation, removed, deleted, inserted) => {
      transaction.begin(operation);
      const rows = [...this.in(removed).filter((row) => !deleted.includes(row)), ...inserted];
      const added = await this.write(store, transaction.base.definition, rows, (it) => transaction.willWrite(it));
      transaction.record({ operation, added, removed, rows: { inserted: inserted.length, deleted: deleted.length } });
      log.deleted = [...log.deleted, ...deleted.filter((row) => !log.inserted.includes(row))];
      log.inserted = [...log.inserted.filter((row) => !deleted.includes(row)), ...inserted];
    };
    const replace = async (operation, keys, inserted) => {
      const { files, rows } = await read(keys);
      const removed = files.filter((file) => this.in([file]).some(isIn(keys)));
      await change(operation, removed, rows, inserted);
    };
    return {
      log,
      transaction,
      read: async (keys?) => (await read(keys)).rows,
      append: (...rows) => change("append", [], [], rows),
      delete: (keys) => replace("delete", keys, []),
      overwrite: (keys, ...rows) => replace("overwrite", keys, rows),
      /** False for a replay. */
      async claim(appId, version) {
        if (((await transaction.appVersion(appId)) ?? -1) >= version) return false;
        transaction.setAppVersion(appId, version);
        log.claimed = { appId, version };
        return true;
      },
    };
  }
}

function newFile(relativePath, spec, partition, keys) {
  const counted = { lower: Math.min(...keys), upper: Math.max(...keys), values: keys.length, nulls: 0, bytes: 1 };
  return {
    ...{ location: `${ROOT}/${relativePath}`, relativePath, size: 1, rows: keys.length, spec, partition, deletes: [] },
    metrics: new Map([[KEY.id, counted]]),
    statistics: (field) => (field.id === KEY.id ? statisticsOfMetrics(counted) : {}),
  };
}
