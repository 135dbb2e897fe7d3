import { InputError, type RowStream, type Snapshot, type Table } from "../../index.js";
import { PAGE_SIZE, type Cell, type Rows } from "../shared/protocol.js";
import type { PageRequest } from "./tables.js";
import { atFor, parseAt, countFor, snapshotFor, versionOf } from "./versions.js";

/** The rows before a page are read and dropped. A filter gets further than paging does. */
const MAX_SKIPPED = 100_000;
/** A page of large values ends early, at about this many characters. */
const PAGE_LENGTH = 4 * 2 ** 20;

/** Changes are sorted in memory up to this many rows, and about this many characters. */
const [MAX_SORTED_ROWS, MAX_SORTED_LENGTH] = [10_000, 32 * 2 ** 20];

type Row = Record<string, unknown>;
type RowSource = AsyncIterable<Row> & Pick<RowStream<Row>, "columns">;

export async function rows(request: PageRequest): Promise<Rows> {
  const { get, signal } = request;
  const offset = countFor(request, "offset", 0, MAX_SKIPPED);
  const [at, pin] = [await atFor(request, "at"), get("pin")];
  // `pin` is the version of the earlier pages. It is used only once `at` has moved on, since an Iceberg snapshot that is
  // asked for by its id lacks the columns that were added or renamed after it.
  const snapshotOf = async (table: Table): Promise<Snapshot> => {
    const named = await table.snapshot({ ...at, signal });
    return pin === undefined || pin === versionOf(named).at ? named : table.snapshot({ ...parseAt(pin), signal });
  };
  const snapshot = await snapshotOf(await request.sandboxed([await snapshotOf(await request.table())]));
  return pageOf(snapshot.scan({ where: get("where"), limit: offset + PAGE_SIZE + 1, signal }), snapshot, offset);
}

export async function changes(request: PageRequest): Promise<Rows> {
  const { get, signal } = request;
  const offset = countFor(request, "offset", 0, MAX_SKIPPED);
  if (get("from") === undefined) throw new InputError("Name the version to compare with.");
  const [from, to] = [await snapshotFor(request, "from"), await snapshotFor(request, "to")];
  const key =
    get("key")
      ?.split(",")
      .map((name) => name.trim()) ?? to.configuration.identifierFields;
  const changed = (await request.sandboxed([from, to])).changes({
    from: parseAt(versionOf(from).at),
    to: parseAt(versionOf(to).at),
    net: get("each") === undefined,
    key,
    signal,
  });
  // In a net change these two would say the same for every row.
  const hidden = get("each") === undefined ? ["_commit_version", "_commit_timestamp"] : [];
  return { ...(await pageOf(inRepeatableOrder(changed, key ?? []), to, offset, hidden)), from: versionOf(from) };
}

/**
 * The engine may order the changes of one commit differently each time, and then two pages would overlap. So they are
 * sorted by commit and key, with the old row before the new one. Changes that are too many to hold keep the engine's order.
 */
function inRepeatableOrder(stream: RowStream<Row>, key: readonly string[]): RowSource {
  const sortKeyOf = (row: Row): string => {
    const isNew = row._change_type === "insert" || row._change_type === "update_postimage";
    const parts = [row._commit_version, row._commit_timestamp, key.map((name) => row[name]), Number(isNew), row];
    return JSON.stringify(cellOf(parts));
  };
  return {
    columns: () => stream.columns(),
    async *[Symbol.asyncIterator]() {
      const held: [sortKey: string, row: Row][] = [];
      let [count, length] = [0, 0];
      for await (const row of stream) {
        if (++count <= MAX_SORTED_ROWS && length <= MAX_SORTED_LENGTH) {
          held.push([sortKeyOf(row), row]);
          length += held.at(-1)![0].length;
        } else yield* [...held.splice(0).map(([, earlier]) => earlier), row];
      }
      const { compare } = new Intl.Collator("en", { numeric: true });
      yield* held.sort(([a], [b]) => compare(a, b) || Number(a > b) - Number(a < b)).map(([, row]) => row);
    },
  };
}

async function pageOf(stream: RowSource, snapshot: Snapshot, offset: number, hidden: string[] = []): Promise<Rows> {
  const types = new Map(Object.entries(snapshot.schema));
  const columns = (await stream.columns())
    .filter((name) => !hidden.includes(name))
    .map((name) => ({ name, type: types.get(name) }));
  const page = { of: versionOf(snapshot), columns, rows: [] as Cell[][] };
  let [seen, length] = [0, 0];
  for await (const row of stream) {
    if (seen++ < offset) continue;
    if (page.rows.length === PAGE_SIZE || length > PAGE_LENGTH) return { ...page, hasMore: true };
    page.rows.push(columns.map(({ name, type }) => cellOf(row[name], type === "variant")));
    length += JSON.stringify(page.rows.at(-1)).length;
  }
  return { ...page, hasMore: false };
}

/** The command reads timestamps as text, which has all their digits. In a variant only quotes tell "1" from 1. */
function cellOf(value: unknown, isVariant = false): Cell {
  if (isVariant && typeof value === "string") return { spelled: `"${value}"` };
  if (value === null || typeof value === "string") return value;
  if (typeof value !== "object") return { spelled: Object.is(value, -0) ? "-0" : `${value as number}` };
  if (Array.isArray(value)) return { items: value.map((item) => cellOf(item, isVariant)) };
  if (ArrayBuffer.isView(value))
    return { spelled: `0x${Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("hex")}` };
  const entries = Symbol.iterator in value ? [...(value as Map<unknown, unknown>)] : Object.entries(value);
  return { entries: entries.map(([key, item]) => [cellOf(key), cellOf(item, isVariant)]) };
}
