import { AsyncResource } from "node:async_hooks";
import type { DataFile } from "../../model/table/data-file.js";
import type { DataStore } from "../../storage/store.js";
import type { Schema } from "../../model/types/types.js";
import { settleAll } from "../../util/promises.js";
import type { Chunk, ChunkBuffer } from "../duckdb/chunk-buffer.js";
import type { Session } from "../duckdb/engine.js";
import { sqlNames } from "../sql/sql-text.js";
import { exchangedRows, exchangeTypes, forExchange } from "./exchanged-rows.js";

/** Builds a query for some rows. The files that it reads, one lease of them at most, stay leased to the session. */
export type QueryPart = (session: Session) => Promise<string>;

/**
 * How many full leases of the cache a session may hold. The cache has room for two more for an exchange, and three for
 * a write.
 */
const MAX_LOAD = 3;
/** A part that holds more than about one lease leaves no room to fetch the next beside it. */
const MAX_LOAD_AHEAD = 1.25;
/**
 * The estimated rows of one part, for DuckDB's planner. It is high, because an exchange is used only for more data than
 * the cache holds.
 */
const ROWS_PER_PART = 10_000_000;

/**
 * Builds queries whose UNION ALL has the rows of all the parts. Each part must have these columns under their SQL
 * names.
 *
 * As many parts as fit in the cache are read directly. The others are fetched one after another while the statement
 * runs, and reach it through an exchange. Pass the result of `canBuildTogether` as `together`.
 */
export async function unionOfParts(
  session: Session,
  parts: Iterable<QueryPart> | AsyncIterable<QueryPart>,
  columns: Schema,
  together = false,
): Promise<string[]> {
  const select = async (part: QueryPart): Promise<string> =>
    `SELECT ${sqlNames(columns).join(", ") || "1"} FROM (${await part(session)})`;
  const room = (): number => (session.canExchange ? Math.floor(MAX_LOAD - session.load) : 1);
  const queries: string[] = [];
  const pending: QueryPart[] = [];
  for await (const part of parts) {
    pending.push(part);
    // The first part is always read directly, so that a small table needs no exchange beside a large one.
    const count = Math.max(room(), queries.length === 0 ? 1 : 0);
    if (count > 0 && (!together || pending.length >= count))
      queries.push(...(await settleAll(pending.splice(0).map(select))));
  }
  if (pending.length <= Math.max(room(), 0)) return [...queries, ...(await settleAll(pending.map(select)))];
  return [...queries, await throughExchange(session, pending, columns)];
}

/**
 * Whether one session may fetch several parts of these files at once. It may not if a file has deletes, because those
 * are read by queries and a session runs one query at a time. Nor may it if a file is larger than a lease, because a
 * slice with large row groups can exceed its lease, or if a file is not Parquet, because such a file is decoded in
 * memory.
 */
export function canBuildTogether(store: DataStore, files: readonly DataFile[]): boolean {
  return (
    store.isRemote === true &&
    files.every(({ size, deletes, decode }) => deletes.length === 0 && !decode && size <= store.maxLeaseBytes)
  );
}

async function throughExchange(session: Session, parts: readonly QueryPart[], columns: Schema): Promise<string> {
  const { ChunkBuffer } = await import("../duckdb/chunk-buffer.js");
  const buffers: ChunkBuffer[] = [];
  const stop = new AbortController();
  session.onRelease(() => {
    stop.abort();
    return Promise.all(buffers.map((buffer) => buffer.close()));
  });
  async function* chunks(): AsyncGenerator<Chunk> {
    for await (const built of inSessions(parts, () => session.openProducer(stop.signal), true))
      yield* built.session.chunks(forExchange(built.query, columns), exchangeTypes(columns));
  }
  const open = (): ChunkBuffer => {
    const buffer = new ChunkBuffer(chunks());
    buffers.push(buffer);
    // Start here, in the asynchronous context of the call, through which its requests are cancelled.
    buffer.hasMore().catch(() => undefined);
    return buffer;
  };
  return exchangedRows(session, columns, { rows: parts.length * ROWS_PER_PART, open: AsyncResource.bind(open) });
}

interface BuiltPart {
  readonly session: Session;
  readonly query: string;
}

/**
 * Builds each part in a session of its own, so that its files and row masks are released before the next is given. With
 * `ahead`, the next part's files are fetched while the caller reads this one.
 */
export async function* inSessions(
  parts: Iterable<QueryPart> | AsyncIterable<QueryPart>,
  open: () => Promise<Session>,
  ahead: boolean,
): AsyncGenerator<BuiltPart> {
  const build = async (part: QueryPart): Promise<BuiltPart> => {
    const session = await open();
    try {
      return { session, query: await part(session) };
    } catch (error) {
      await session.release();
      throw error;
    }
  };
  const builds = (async function* () {
    for await (const part of parts) yield await build(part);
  })();
  let next: Promise<IteratorResult<BuiltPart, void>> | undefined;
  try {
    for (let step = await builds.next(); !step.done; step = await (next ?? builds.next())) {
      const { session } = step.value;
      next = ahead && session.load < MAX_LOAD_AHEAD ? builds.next() : undefined;
      // Avoid an unhandled rejection. The failure is reported when that part's turn comes.
      next?.catch(() => undefined);
      try {
        yield step.value;
      } finally {
        await session.release();
      }
    }
  } finally {
    // A caller that leaves early does not wait for files that it will not read.
    if (next) next.then((step) => step.value?.session.close()).catch(() => undefined);
    else await builds.return();
  }
}
