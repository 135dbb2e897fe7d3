// A catalog's database on a Postgres server.
//
// Invariant: only a failure of COMMIT leaves a transaction in doubt. After any earlier failure the connection is closed,
// and the server rolls back.

import pg from "pg";
import { messageOf, StorageError, VarveError } from "../../util/errors.js";
import { beginCommit, interruptible } from "../cancellation.js";
import { InDoubtError, type Database, type Query, type Row } from "./database.js";

const MAX_CONNECTIONS = 4;
/** The server's own time limit says why it was reached, so the client's limit comes a little later. */
const CLIENT_MARGIN_MS = 1000;

const UNDEFINED_TABLE = "42P01";
const LOCK_NOT_AVAILABLE = "55P03";
const QUERY_CANCELED = "57014";
/** A deadlock, or another client creating the same table of the database at the same moment. */
const WORTH_REPEATING = ["40P01", "40001", "23505", "42P07", "42710"];

export class PostgresDatabase implements Database {
  readonly columnsSql = "SELECT attname::text AS name FROM pg_attribute WHERE attrelid = to_regclass($1)";
  /** Reads have connections of their own, so that transactions which wait for a lock do not hold them up. */
  readonly #pools: Readonly<Record<"read" | "write", pg.Pool>>;
  readonly #label: string;
  readonly #timeoutMs: number;

  constructor(address: string, timeoutMs: number) {
    const url = new URL(address);
    // `sslmode` then means what it means to psql, Java and PyIceberg.
    if (!url.searchParams.has("uselibpqcompat")) url.searchParams.set("uselibpqcompat", "true");
    this.#label = `the Postgres database ${url.host}${url.pathname}`;
    this.#timeoutMs = timeoutMs;
    this.#pools = { read: newPool(url, timeoutMs), write: newPool(url, timeoutMs) };
  }

  read(sql: string, values: readonly string[]): Promise<Row[]> {
    return this.#withConnection(this.#pools.read, (query) =>
      query(sql, values).catch((error: unknown) => {
        if (codeOf(error) === UNDEFINED_TABLE) return [];
        throw error;
      }),
    );
  }

  transaction(work: (query: Query) => Promise<boolean>): Promise<boolean> {
    return this.#withConnection(this.#pools.write, async (query) => {
      // The second limit frees the rows of a client that has stalled or been cut off. These are not settings of the
      // connection, because a pooler such as PgBouncer would refuse those.
      await query(
        `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = ${this.#timeoutMs}; ` +
          `SET LOCAL idle_in_transaction_session_timeout = ${this.#timeoutMs}`,
      );
      if (!(await work(query))) {
        await query("ROLLBACK");
        return false;
      }
      beginCommit();
      await query("COMMIT").catch((error: unknown) => {
        throw new InDoubtError(`No answer to a commit came from ${this.#label}: ${reasonOf(error)}`);
      });
      return true;
    });
  }

  filesIn(): string[] {
    return [];
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.#pools).map((pool) => pool.end()));
  }

  /**
   * Every idle connection in the pool may have broken, so the work is tried more times than the pool has connections.
   */
  async #withConnection<T>(pool: pg.Pool, work: (query: Query) => Promise<T>): Promise<T> {
    for (let attempt = 0; ; attempt++) {
      const client = await this.#connect(pool);
      try {
        const result = await work(async (sql, values = []) => {
          return (await interruptible(() => client.query<Row>(sql, [...values]))).rows;
        });
        client.release();
        return result;
      } catch (error) {
        client.release(true);
        if (error instanceof VarveError) throw error;
        if (attempt === MAX_CONNECTIONS || !isWorthRepeating(error)) throw this.#failure("use", error);
      }
    }
  }

  async #connect(pool: pg.Pool): Promise<pg.PoolClient> {
    // The driver throws at once if it cannot read a certificate that the address names.
    const connecting = (async () => pool.connect())();
    const release = (client: pg.PoolClient) => client.release();
    connecting.catch(() => undefined);
    return interruptible(() => connecting).catch((error: unknown) => {
      connecting.then(release, () => undefined);
      throw error instanceof VarveError ? error : this.#failure("connect to", error);
    });
  }

  /** The driver's error is not kept as the cause, because some hold the address with its password. */
  #failure(verb: string, error: unknown): StorageError {
    const reason =
      codeOf(error) === LOCK_NOT_AVAILABLE
        ? `it is locked: another session has held the catalog for ${this.#timeoutMs} ms`
        : reasonOf(error);
    return new StorageError(`Cannot ${verb} ${this.#label}: ${reason}.`);
  }
}

function newPool(url: URL, timeoutMs: number): pg.Pool {
  const pool = new pg.Pool({
    connectionString: url.href,
    fallback_application_name: "varve",
    max: MAX_CONNECTIONS / 2,
    allowExitOnIdle: true,
    connectionTimeoutMillis: timeoutMs,
    query_timeout: Math.min(timeoutMs + CLIENT_MARGIN_MS, 2 ** 31 - 1),
  });
  // Without a listener, a broken connection would end the process. A statement that uses it gets the error too.
  return pool.on("error", () => undefined).on("connect", (client) => client.on("error", () => undefined));
}

function codeOf(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code);
}

function reasonOf(error: unknown): string {
  const message = messageOf(error).replace(/\.$/, "");
  if (/^SASL:.*password must be/.test(message)) return "it needs a password. Put one in the address or in PGPASSWORD";
  // The second message comes from a wait for a connection that other calls are using.
  if (message === "Query read timeout" || message === "timeout exceeded when trying to connect") {
    return "it did not answer in time, so it may be locked or unreachable";
  }
  // A host with several addresses fails with an error that has only a code.
  return message || codeOf(error);
}

function isWorthRepeating(error: unknown): boolean {
  const code = codeOf(error);
  if (!(error instanceof pg.DatabaseError)) return messageOf(error) !== "Query read timeout";
  // The classes 08 and 57 are for connections that the server has ended.
  return WORTH_REPEATING.includes(code) || (/^(08|57)/.test(code) && code !== QUERY_CANCELED);
}
