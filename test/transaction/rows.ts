import { parquetReadObjects } from "hyparquet";
import { nextValues } from "../../src/model/table/identity.js";
import { parsePartitioning } from "../../src/model/table/partitioning.js";
import { ALL_ROWS } from "../../src/model/table/predicate.js";
import { RowMask } from "../../src/model/table/row-mask.js";
import { parseSchema } from "../../src/model/schema/schema-spec.js";
import { statisticsOfMetrics } from "../../src/model/table/statistics.js";
import { sumOf } from "../../src/transaction/repair.js";

export const ROOT = "/t";
const SCHEMA = parseSchema({ key: "int", tag: "string" });
const NUMBERED = parseSchema({ key: "int", tag: "string", id: "long generated always as identity" });
const [KEY] = SCHEMA;

/** A row is text such as `3:a`: its key, then a tag. */
export const keyOf = (row) => parseInt(row);

/** With no keys, every row. */
export const keyIn = (keys?) => (keys ? { op: "in", field: KEY, values: keys.toSorted((a, b) => a - b) } : ALL_ROWS);

const ICEBERG_MASKS = { "write.delete.mode": "merge-on-read", "write.update.mode": "merge-on-read" };

/** The properties for each way of hiding rows that a format has. */
export const MASKS = {
  delta: { vectors: { "delta.enableDeletionVectors": "true" } },
  iceberg: { "position deletes": ICEBERG_MASKS, vectors: { ...ICEBERG_MASKS, "format-version": "3" } },
};

export function draftOf(format, { partitionBy = [], properties = {}, hasIdentity = false } = {}) {
  const schema = hasIdentity ? NUMBERED : SCHEMA;
  return format.draft({ schema, partitioning: parsePartitioning(partitionBy, SCHEMA), properties });
}

/**
 * Stands in for the engine. A data file is a file of one byte on the store, with true statistics and its rows kept here.
 * Deletes are the format's own, and are read back from the store.
 */
export class Rows {
  readonly #byLocation = new Map();
  readonly #positionDeletes = new Map();
  readonly #store;
  readonly #root;

  constructor(store, root = ROOT) {
    this.#root = root;
    this.#store = store;
  }

  /** The live rows of the files, sorted. */
  async in(files) {
    const masks = await this.allDeleted(files);
    return files.flatMap((file, index) => this.#select({ file, mask: masks[index], except: true })).sort();
  }

  async of(state) {
    return this.in((await state.files(ALL_ROWS)).files);
  }

  /** A `DeletedRowsOf`. */
  allDeleted = async (files) => {
    const masks = [];
    for (const file of files) {
      const positions = [];
      for (const it of file.deletes) positions.push(...(await (it.kind === "vector" ? it.load() : this.#listed(it))));
      masks.push(RowMask.of(positions));
    }
    return masks;
  };

  /** A `FindRows`. */
  findRows = async (selections, targets) => {
    const sought = selections.flatMap((selection) => this.#select(selection));
    const take = (row) => sought.includes(row) && sought.splice(sought.indexOf(row), 1);
    const masks = targets.map(({ file, mask }) =>
      RowMask.of(this.#byLocation.get(file.location).flatMap((row, at) => (!mask.has(at) && take(row) ? at : []))),
    );
    return sought.length === 0 ? masks : undefined;
  };

  /** The parts of a `CompactionJob` that read and write. As the real one, it plans a group for each partition. */
  compaction(store, { keys = undefined, isOrdered = false } = {}) {
    return {
      deletedRowsOf: this.allDeleted,
      findRows: this.findRows,
      isOrdered: () => isOrdered,
      async plan(state) {
        const { files } = await state.files(keyIn(keys));
        const groups = [...new Set(files.map(({ partition }) => partition.join()))]
          .map((key) => ({ key, files: files.filter(({ partition }) => partition.join() === key) }))
          .filter((group) => isOrdered || group.files.length > 1 || group.files[0].deletes.length > 0);
        return { groups, predicate: keyIn(keys), mergesMetadata: false };
      },
      // The rows are reversed, so that none keeps its position by chance.
      rewrite: async (state, { files }, willWrite) =>
        this.write(store, state.configuration, (await this.in(files)).reverse(), willWrite),
    };
  }

  async #listed({ location, target }) {
    const bytes = await this.#store.read(location);
    if (!bytes) throw new Error(`${location} is missing.`);
    if (!this.#positionDeletes.has(location)) {
      this.#positionDeletes.set(location, await parquetReadObjects({ file: bytes.buffer }));
    }
    return this.#positionDeletes.get(location).flatMap((it) => (it.file_path === target ? Number(it.pos) : []));
  }

  #select({ file, mask, except }) {
    return this.#byLocation.get(file.location).filter((_, position) => mask.has(position) !== except);
  }

  /** One file, or one for each partition. */
  async write(store, { spec }, rows, willWrite = (_location) => void _location) {
    const partitions = spec.fields.length > 0 ? [...new Set(rows.map(keyOf))].map((key) => [key]) : [[]];
    const files = [];
    for (const partition of rows.length > 0 ? partitions : []) {
      const own = rows.filter((row) => partition.every((key) => key === keyOf(row)));
      const file = newFile(this.#root, `data/${this.#byLocation.size}.parquet`, spec, partition, own.map(keyOf));
      this.#byLocation.set(file.location, own);
      willWrite(file.location);
      await store.put(file.location, new Uint8Array(file.size));
      files.push(file);
    }
    return files;
  }

  /**
   * The statements of a transaction. `log` gathers what they saw and did, in rows. They pick rows by `keys`, which
   * statistics can judge, and by `where`, which they cannot.
   */
  statements(transaction, store, format) {
    const log = { reads: [], inserted: [], deleted: [] };
    const list = async (keys?, where = (_row) => Boolean(_row)) => {
      const matches = (row) => (!keys || keys.includes(keyOf(row))) && where(row);
      const test = async (selections) => selections.some((selection) => this.#select(selection).some(matches));
      return { matches, files: (await transaction.files(keyIn(keys), test)).files };
    };
    const find = async (files, matches) => {
      const masks = await this.allDeleted(files);
      const found = files.flatMap((file, index) => {
        const hits = this.#byLocation
          .get(file.location)
          .flatMap((row, at) => (matches(row) && !masks[index].has(at) ? at : []));
        const newlyDeleted = RowMask.of(hits);
        return hits.length > 0 ? { file, newlyDeleted, allDeleted: masks[index].union(newlyDeleted) } : [];
      });
      const rows = found.flatMap(({ file, newlyDeleted }) => this.#select({ file, mask: newlyDeleted, except: false }));
      return { found, rows: rows.sort() };
    };
    const read = async (keys?, where?) => {
      const { files, matches } = await list(keys, where);
      const { found, rows } = await find(files, matches);
      log.reads.push({ matches, rows: rows.filter((row) => !log.inserted.includes(row)), gone: log.deleted });
      return { found, rows };
    };
    const writeAs = ({ configuration }, rows) =>
      this.write(store, configuration, rows, (it) => transaction.willWrite(it));
    const write = (rows) => writeAs(transaction.state, rows);
    const replace = async ({ mergeOnRead }, { found = [], rows: deleted = [] }, inserted) => {
      const withDeletes = found.filter(
        (it) => mergeOnRead && it.allDeleted.count < it.file.rows && !transaction.hasAdded(it.file),
      );
      const gone = found.filter((it) => !withDeletes.includes(it));
      const kept = gone.flatMap(({ file, allDeleted }) => this.#select({ file, mask: allDeleted, except: true }));
      const added = await write([...kept, ...inserted]);
      const rows = { inserted: inserted.length, deleted: deleted.length };
      return { added, removed: gone.map(({ file }) => file), withDeletes, rows };
    };
    /** Takes identity values, of which only the log keeps a record. */
    const number = ({ rules }, count) => {
      const rule = rules?.find(({ kind }) => kind === "identity");
      if (!rule || count === 0) return undefined;
      const taken = nextValues(rule, transaction.highWaterMarks.get(rule.fieldId) ?? rule.highWaterMark, count, "id");
      log.identities = [...(log.identities ?? []), taken];
      return new Map([[rule.fieldId, taken.last]]);
    };
    const change = async (operation, matched, inserted) => {
      const { rows: deleted = [] } = matched;
      const settings = transaction.begin(operation);
      const highWaterMarks = number(settings, operation === "update" ? 0 : inserted.length);
      transaction.record({ operation, highWaterMarks, ...(await replace(settings, matched, inserted)) });
      log.deleted = [...log.deleted, ...deleted.filter((row) => !log.inserted.includes(row))];
      log.inserted = [...log.inserted.filter((row) => !deleted.includes(row)), ...inserted];
    };
    /** A lone update that can be repaired, with `size` files in a unit. `successors` gives a matching row's new rows. */
    const repairing = async (keys, where, successors, size) => {
      const settings = transaction.begin("update");
      const { files, matches } = await list(keys, where);
      const made = [];
      const redo = async (remaining) => {
        for (let start = 0; start < remaining.length; start += size) {
          const inputs = remaining.slice(start, start + size);
          const matched = await find(inputs, matches);
          const inserted = matched.rows.flatMap(successors);
          made.push({ inputs, deleted: matched.rows, inserted, ...(await replace(settings, matched, inserted)) });
        }
        return made;
      };
      const units = await transaction.repair.unitsFor(files, redo, { key: "", isDeterministic: async () => true });
      transaction.record({ operation: "update", ...sumOf(units) });
      log.deleted = units.flatMap(({ deleted }) => deleted).sort();
      log.inserted = units.flatMap(({ inserted }) => inserted);
      log.reads.push({ matches, rows: log.deleted, gone: [] });
      log.isRepaired = units.some((unit) => unit.added.length > 0 && !made.includes(unit));
    };
    return {
      log,
      transaction,
      repairing,
      read: async (keys?, where?) => (await read(keys, where)).rows,
      append: (...rows) => change("append", {}, rows),
      delete: async (keys?, where?) => change("delete", await read(keys, where), []),
      overwrite: async (keys, ...rows) => change("overwrite", await read(keys), rows),
      update: async (keys, where, ...rows) => change("update", await read(keys, where), rows),
      /** As the real one, it reads past the transaction: it depends on no rows, only on its files staying as they are. */
      optimize: async (keys?) => {
        transaction.begin("optimize");
        const { files: removed } = await transaction.state.files(keyIn(keys));
        if (removed.length === 0) return;
        const added = await write(await this.in(removed));
        transaction.record({ operation: "optimize", added, removed });
      },
      /** Sets a property that stands for the whole definition. */
      alter(epoch) {
        transaction.begin("alter");
        transaction.record({
          operation: "alter",
          altered: format.alter(transaction.state, { properties: { epoch } }),
        });
        log.altered = epoch;
      },
      /** Gives the table a new definition, which must leave no row of the old one, whatever isolation was asked for. */
      async replaceTable(epoch, partitionBy, ...inserted) {
        transaction.begin("replace table");
        const { found, rows: deleted } = await read();
        const { schema, properties } = transaction.state.configuration;
        const partitioning = parsePartitioning(partitionBy, schema);
        const altered = format.replace(transaction.state, {
          schema,
          partitioning,
          properties: { ...properties, epoch },
        });
        const added = await writeAs(altered, inserted);
        transaction.record({ operation: "replace table", altered, added, removed: found.map(({ file }) => file) });
        Object.assign(log, { altered: epoch, deleted, inserted, isolation: "serializable" });
      },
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

function newFile(root, relativePath, spec, partition, keys) {
  const counted = { lower: Math.min(...keys), upper: Math.max(...keys), values: keys.length, nulls: 0, bytes: 1 };
  return {
    ...{ location: `${root}/${relativePath}`, relativePath, size: 1, rows: keys.length, spec, partition, deletes: [] },
    metrics: new Map([[KEY.id, counted]]),
    statistics: (field) => (field.id === KEY.id ? statisticsOfMetrics(counted) : {}),
  };
}
