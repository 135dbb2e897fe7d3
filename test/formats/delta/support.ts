import { expect } from "vitest";
import { deltaFactory } from "../../../src/formats/delta/factory.js";
import { fromUtf8, toUtf8 } from "../../../src/util/bytes.js";
import { parsePartitioning } from "../../../src/model/table/partitioning.js";
import { ALL_ROWS } from "../../../src/model/table/predicate.js";
import { assignIds, requirePath } from "../../../src/model/types/schema.js";
import { MemoryStore } from "../../../src/storage/memory-store.js";
import { systemEnvironment } from "../../../src/storage/system-environment.js";

export const column = (name, type, required = false) => ({
  id: 0,
  name,
  physicalName: name,
  type: typeof type === "string" ? { kind: type } : type,
  required,
});

/** An empty folder with a clock that the test moves. */
export function lake({ store = undefined, root = "/t", parquetQueries = undefined } = {}) {
  const clock = { now: 1_700_000_000_000 };
  store ??= new MemoryStore(() => clock.now);
  const context = { store, parquetQueries, environment: { ...systemEnvironment, now: () => clock.now } };
  const at = (version, suffix = "json") => `${root}/_delta_log/${String(version).padStart(20, "0")}.${suffix}`;
  const open = () => deltaFactory.at(root, context);
  const format = open();
  const draft = ({ columns = [column("id", "long")], partitionBy = [], properties = {} } = {}) => {
    const schema = assignIds(columns);
    return format.draft({ schema, partitioning: parsePartitioning(partitionBy, schema), properties });
  };
  const attempt = async (base, parts = {}) => (await format.prepare(base, change(parts))).attempt(base);
  const commit = async (base, parts = {}) => {
    const result = await attempt(base, parts);
    if (result.outcome !== "committed") throw new Error(`The commit was ${result.outcome}.`);
    return result.state;
  };
  return {
    ...{ store, clock, context, format, at, open, draft, attempt, commit },
    create: (table = {}) =>
      commit(draft({ ...table, properties: { "delta.checkpointInterval": "10", ...table.properties } }), {
        operation: "create",
      }),
    /** One commit for each name. */
    async append(state, ...names) {
      for (const name of names) state = await commit(state, { added: [newFile(state, name)] });
      return state;
    },
    /** Writes a log file as another engine would. */
    write: (location, ...actions) =>
      store.put(
        typeof location === "number" ? at(location) : location,
        toUtf8(actions.map((action) => JSON.stringify(action)).join("\n")),
      ),
    read: async (version) =>
      fromUtf8(await store.read(at(version)))
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    async deleteCommits(before) {
      for (let version = 0; version < before; version++) await store.delete(at(version));
    },
  };
}

export function change(parts) {
  return {
    id: systemEnvironment.uuid(),
    operation: "append",
    isolation: "serializable",
    blind: !parts.removed,
    added: [],
    removed: [],
    withDeletes: [],
    changeFiles: [],
    appVersions: [],
    rows: { inserted: 0, updated: 0, deleted: 0 },
    ...parts,
  };
}

export const fieldOf = (state, name) => requirePath(state.configuration.schema, name).at(-1);

export function newFile(state, relativePath, { partition = [], rows = 2, metrics = {} } = {}) {
  const entries = Object.entries(metrics).map(([name, counted]) => [
    fieldOf(state, name).id,
    { values: rows, nulls: 0, nans: 0, bytes: 1, ...counted },
  ]);
  return { relativePath, size: 100, rows, spec: state.configuration.spec, partition, metrics: new Map(entries) };
}

export const filesOf = async (state) => (await state.files(ALL_ROWS)).files;
export const namesOf = async (state) => (await filesOf(state)).map(({ location }) => location.replace("/t/", ""));

export const protocol = (minReaderVersion = 1, minWriterVersion = 2, features = {}) => ({
  protocol: { minReaderVersion, minWriterVersion, ...features },
});
export const field = (name, type, metadata = {}) => ({ name, type, nullable: true, metadata });
export const metaData = ({ fields = [field("id", "long")], ...rest } = {}) => ({
  metaData: {
    id: "table",
    format: { provider: "parquet", options: {} },
    schemaString: JSON.stringify({ type: "struct", fields }),
    partitionColumns: [],
    configuration: {},
    ...rest,
  },
});
export const add = (path, rest = {}) => ({
  add: { path, partitionValues: {}, size: 1, modificationTime: 1, dataChange: true, ...rest },
});
export const remove = (path, rest = {}) => ({ remove: { path, dataChange: true, ...rest } });

/** Repeatable integers below a limit. */
export function seeded(seed) {
  return (limit) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * limit);
  };
}

/** With any one byte of a log file changed, the table loads or gives one of Varve's errors. */
export async function expectMutationsHandled(t, location, { seed, rounds, byteValues }) {
  const [good, random] = [await t.store.read(location), seeded(seed)];
  for (let round = 0; round < rounds; round++) {
    await t.store.put(location, good.with(random(good.length), random(byteValues)));
    const error = await t
      .open()
      .load()
      .then(filesOf)
      .then(
        () => undefined,
        (failure) => failure,
      );
    expect(error && (error.code ?? error)).toBeOneOf([undefined, "CORRUPT_TABLE", "UNSUPPORTED"]);
  }
}
