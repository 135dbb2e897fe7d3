import { deltaFactory } from "../../src/formats/delta/factory.js";
import { icebergFactory } from "../../src/formats/iceberg/factory.js";
import { parseJson, stringifyJson } from "../../src/formats/codecs/json.js";
import { fromUtf8, toUtf8 } from "../../src/util/bytes.js";
import { ALL_ROWS } from "../../src/model/table/predicate.js";
import { keyIn, ROOT } from "./rows.js";
import { intercepted } from "./stores.js";

export const FACTORIES = { delta: deltaFactory, iceberg: icebergFactory };

/**
 * Commits as Spark would make them, with none of Varve's marks. Nothing else may write while one is under way.
 * Varve encodes the files and manifests, and the commit file is rewritten on its way to the store.
 */
export function otherEngine(name, context, rows) {
  const { store, environment } = context;
  const { disguise, ...edits } = (name === "delta" ? deltaEdits : icebergEdits)(store, environment);

  async function commit(kind, inserted, keys?) {
    const create = (location, bytes) => store.create(location, toUtf8(disguise(fromUtf8(bytes), kind)));
    const format = FACTORIES[name].at(ROOT, {
      environment,
      store: { ...intercepted(store, ({ run }) => run()), create },
    });
    const base = await format.load();
    const removed = kind === "compact" ? (await base.files(keyIn(keys))).files : [];
    const added = await rows.write(store, base.configuration, [...(await rows.in(removed)), ...inserted]);
    if (added.length === 0) return;
    const counts = { inserted: inserted.length, updated: 0, deleted: 0 };
    const change = { id: environment.uuid(), operation: "append", added, removed, appVersions: [], rows: counts };
    await (
      await format.prepare(base, {
        ...change,
        withDeletes: [],
        changeFiles: [],
        isolation: "serializable",
        blind: false,
      })
    ).attempt(base);
  }

  return {
    /** Delta's declares itself blind. Iceberg has no way to. */
    append: (...inserted) => commit("append", inserted),
    /** Rewrites every file, or those that may hold these keys, and changes no row. */
    compact: (keys?) => commit("compact", [], keys),
    ...edits,
  };
}

function deltaEdits(store, environment) {
  const folder = `${ROOT}/_delta_log`;
  const parse = (text) =>
    text
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  const format = (actions) => actions.map((action) => JSON.stringify(action)).join("\n");
  const load = (at?) => deltaFactory.at(ROOT, { store, environment }).load(at);
  const commit = (head, operation, ...actions) =>
    store.create(
      `${folder}/${String(head.version + 1).padStart(20, "0")}.json`,
      toUtf8(format([{ commitInfo: { operation, readVersion: head.version } }, ...actions])),
    );
  return {
    disguise(text, kind) {
      const isAppend = kind === "append";
      const [{ commitInfo }, ...actions] = parse(text);
      const { timestamp, inCommitTimestamp } = commitInfo;
      const operation = isAppend ? "WRITE" : "OPTIMIZE";
      for (const { add, remove } of actions) (add ?? remove).dataChange = isAppend;
      return format([{ commitInfo: { inCommitTimestamp, timestamp, operation, isBlindAppend: isAppend } }, ...actions]);
    },
    async setProperty(key, value) {
      const head = await load();
      const { metaData } = head.metadata;
      const configuration = { ...metaData.configuration, [key]: value };
      await commit(head, "SET TBLPROPERTIES", { metaData: { ...metaData, configuration } });
    },
    async rollBackTo(version) {
      const head = await load();
      const [now, then] = await Promise.all([head.files(ALL_ROWS), (await load({ version })).files(ALL_ROWS)]);
      const only = (plan, other) =>
        plan.files.filter((a) => !other.files.some((b) => a.location === b.location)).map((it) => it.action.record);
      const removes = only(now, then).map(({ path }) => ({ remove: { path, dataChange: true } }));
      await commit(head, "RESTORE", ...removes, ...only(then, now).map((add) => ({ add })));
    },
    /** Deletes the log before the newest checkpoint, oldest first. */
    async forgetHistory() {
      const names = (await store.list(folder)).filter((file) => /^\d/.test(file));
      const kept = parseInt(names.findLast((file) => file.endsWith(".checkpoint.parquet")) ?? "0");
      for (const file of names) if (parseInt(file) < kept) await store.delete(`${folder}/${file}`);
    },
  };
}

function icebergEdits(store) {
  const at = (number) => `${ROOT}/metadata/v${number}.metadata.json`;
  async function edit(mutate) {
    const names = await store.list(`${ROOT}/metadata`);
    const newest = Math.max(...names.map((file) => Number(/^v(\d+)\./.exec(file)?.[1] ?? 0)));
    const metadata = parseJson(fromUtf8(await store.read(at(newest))), "");
    metadata["last-updated-ms"]++;
    mutate(metadata);
    await store.create(at(newest + 1), toUtf8(stringifyJson(metadata)));
    return newest + 1;
  }
  return {
    disguise(text, kind) {
      const metadata = parseJson(text, "");
      const snapshot = metadata.snapshots.at(-1);
      const counts = Object.entries(snapshot.summary).filter(([key]) => !/^(varve\.|engine-)/.test(key));
      snapshot.summary = { ...Object.fromEntries(counts), operation: kind === "append" ? "append" : "replace" };
      return stringifyJson(metadata);
    },
    setProperty: (key, value) => edit((metadata) => (metadata.properties[key] = value)),
    rollBackTo: (version) =>
      edit((metadata) => {
        const id = metadata.snapshots.find((snapshot) => snapshot["sequence-number"] === version)["snapshot-id"];
        metadata["current-snapshot-id"] = metadata.refs.main["snapshot-id"] = id;
        metadata["snapshot-log"].push({ "snapshot-id": id, "timestamp-ms": metadata["last-updated-ms"] });
      }),
    /** Expires every snapshot but the current one, and deletes the older metadata files, oldest first. */
    async forgetHistory() {
      const kept = await edit((metadata) => {
        const isCurrent = (entry) => entry["snapshot-id"] === metadata["current-snapshot-id"];
        metadata.snapshots = metadata.snapshots.filter(isCurrent);
        metadata["snapshot-log"] = metadata["snapshot-log"].filter(isCurrent);
        metadata["metadata-log"] = [];
      });
      for (let number = 1; number < kept; number++) await store.delete(at(number));
    },
  };
}
