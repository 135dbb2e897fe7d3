import type { Readable } from "node:stream";
import pg from "pg";
import { parse, toClientConfig } from "pg-connection-string";
import pgpass from "pgpass";
import { isPostgresUrl } from "../../storage/database/address.js";
import { forwardAbort, onAbort, untilAborted } from "../../util/abort.js";
import { InputError, messageOf, StorageError, VarveError } from "../../util/errors.js";

const CONNECT_TIMEOUT_MS = 30_000;

/**
 * These settings fix how each value is written as text, and keep a role's own limits from ending a long copy or hiding
 * rows from it.
 */
const SETTINGS = {
  DateStyle: "ISO, YMD",
  TimeZone: "UTC",
  IntervalStyle: "iso_8601",
  extra_float_digits: "3",
  bytea_output: "hex",
  search_path: "",
  row_security: "off",
  statement_timeout: "0",
  lock_timeout: "0",
  idle_in_transaction_session_timeout: "0",
  idle_session_timeout: "0",
  transaction_timeout: "0",
  synchronous_commit: "local",
  // The server then notices within about a minute that a client is cut off, and frees the slot.
  wal_sender_timeout: "60s",
  tcp_keepalives_idle: "30",
  tcp_keepalives_interval: "10",
  tcp_keepalives_count: "3",
};

/** Applies the settings that this release of Postgres has, and skips the others. */
const APPLY_SETTINGS = `SELECT pg_catalog.set_config(name, value, false) FROM pg_catalog.pg_settings
  JOIN pg_catalog.json_each_text('${JSON.stringify(SETTINGS)}') ON name = key`;

/** A transient failure, after which a new session may succeed. */
export class Unavailable extends StorageError {}

/**
 * The SQLSTATEs of transient failures: a broken or refused connection, a shutdown, a deadlock, or a slot that an old
 * connection still holds.
 */
const PASSING_CODES = /^(08...|57P0.|53300|40...|55006)$/;

/** The connections of one session. They all end when one breaks, or when a signal aborts. */
export class Server {
  readonly #config: pg.ClientConfig;
  readonly #label: string;
  readonly #controller = new AbortController();
  readonly #detach: (() => void)[];

  constructor(url: string, signals: readonly (AbortSignal | undefined)[]) {
    this.#config = configOf(url);
    const { host, port, database } = new pg.Client(this.#config);
    this.#label = `the Postgres database ${host}:${port}/${database}`;
    this.#detach = signals.map((signal) => forwardAbort(signal, this.#controller));
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  async connect({ replication = false } = {}): Promise<Connection> {
    this.signal.throwIfAborted();
    const client = new pg.Client({ ...this.#config, ...(replication && { replication: "database" }) });
    const connection = new Connection(this, client);
    await this.guard(client.connect());
    await connection.query(APPLY_SETTINGS);
    return connection;
  }

  /** Waits for a call to the driver, and turns its failure into one of Varve's errors. */
  async guard<T>(work: Promise<T>): Promise<T> {
    try {
      return await untilAborted(work, this.signal);
    } catch (error) {
      throw this.explain(error);
    }
  }

  /** The driver's error is not kept as the cause, because some hold the address with its password. */
  explain(error: unknown): unknown {
    if (this.signal.aborted) return this.signal.reason;
    if (error instanceof VarveError) return error;
    const { code, hint } = error as pg.DatabaseError;
    const message = `Cannot use ${this.#label}: ${messageOf(error).replace(/\.$/, "") || code}.${hint ? ` ${hint}` : ""}`;
    if (!(error instanceof pg.DatabaseError) || PASSING_CODES.test(code!)) return new Unavailable(message);
    return new StorageError(message);
  }

  fail(error: unknown): void {
    this.#controller.abort(error);
  }

  close(): void {
    this.fail(new Unavailable(`The connection to ${this.#label} is closed.`));
    for (const detach of this.#detach) detach();
  }
}

export class Connection {
  readonly #server: Server;
  readonly #client: pg.Client;
  #isClosed = false;

  constructor(server: Server, client: pg.Client) {
    this.#server = server;
    this.#client = client;
    client.on("error", (error) => this.#isClosed || server.fail(server.explain(error)));
    onAbort(server.signal, () => this.close());
  }

  /** A connection for replication takes no `values`. */
  async query<Row extends object>(text: string, values?: unknown[]): Promise<Row[]> {
    return (await this.#server.guard(this.#client.query<Row>(text, values))).rows;
  }

  /** Sends the statement of a stream from pg-copy-streams. */
  open<Stream extends pg.Submittable & Readable>(stream: Stream): Stream {
    this.#server.signal.throwIfAborted();
    // The driver may report a closed connection after the reader has gone.
    return this.#client.query(stream.on("error", () => undefined));
  }

  /** Waits for no answer, since the server may be out of reach. */
  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    const { connection } = this.#client;
    connection.end();
    connection.stream.destroy();
  }
}

function configOf(url: string): pg.ClientConfig {
  if (typeof url !== "string" || !isPostgresUrl(url)) {
    throw new InputError(
      "The database's address must be postgres://USER@HOST/DATABASE. " +
        "Percent-encode any /, ?, # or @ in its user, password and parameters.",
    );
  }
  let config: pg.ClientConfig;
  try {
    // `sslmode` then means what it means to psql.
    config = toClientConfig(parse(url, { useLibpqCompat: !url.includes("uselibpqcompat=") }));
  } catch (error) {
    throw new InputError(`The database's address cannot be used: ${messageOf(error)}`);
  }
  const password = config.password || process.env.PGPASSWORD || (passwordFromFile as () => Promise<string>);
  const timing = { keepAlive: true, keepAliveInitialDelayMillis: 30_000, connectionTimeoutMillis: CONNECT_TIMEOUT_MS };
  return { fallback_application_name: "varve", ...timing, ...config, password };
}

async function passwordFromFile(connection: object): Promise<string> {
  const password = await new Promise<string | undefined>((resolve) => pgpass(connection, resolve));
  if (password !== undefined) return password;
  throw new InputError("Postgres asks for a password. Put it in ~/.pgpass, in PGPASSWORD or in the address.");
}
