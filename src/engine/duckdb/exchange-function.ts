// An exchange is a table function whose rows come from a query on another connection. It lets one statement read more
// files than the disk has room for, and several statements share out the rows of one query.
//
// DuckDB calls the function on the event loop and takes an empty chunk for the end, so the function cannot await rows.
// When none are ready it gives one filler row, which `exchangeSql` drops after sleeping on DuckDB's own thread.
import duckdb from "@duckdb/node-bindings";
import { DuckDBTableFunction, type DuckDBConnection } from "@duckdb/node-api";
import type { Type } from "../../model/types/types.js";
import type { ChunkSource } from "./chunk-buffer.js";
import { copyVector } from "./vectors/copy-vectors.js";
import { validityBytes } from "./vectors/vector-layout.js";
import { setValidity, writeVector } from "./vectors/write-vectors.js";

export interface Exchange {
  /** They have no variants. */
  readonly types: readonly Type[];
  /** An estimate, by which DuckDB chooses the side of a join to hold in memory. */
  readonly rows: number;
  /** How many of DuckDB's threads may take rows. Only with one, the default, do the rows keep their order. */
  readonly threads?: number;
  /** Called for each scan, when it first asks for rows. */
  readonly open: () => ChunkSource;
}

interface Registered extends Exchange {
  readonly columnTypes: readonly duckdb.LogicalType[];
  /** DuckDB passes on only the text of an error, so the error itself is handed over here. */
  readonly onFailure: (error: unknown) => void;
}

interface Scan {
  source?: ChunkSource;
  /** How long it has slept since its last rows. */
  waitedMs: number;
}

const MAX_SLEEP_MS = 25;

/** A query for its rows, in columns `c0`, `c1` and so on. OFFSET keeps callers' expressions off filler rows. */
export function exchangeSql(id: number): string {
  return `SELECT * FROM varve_exchange(${id}) WHERE CASE WHEN filler IS NULL THEN true ELSE sleep_ms(filler) IS NOT NULL END OFFSET 0`;
}

/** A database has one, which its sessions share. */
export class ExchangeFunction {
  readonly #exchanges = new Map<number, Registered>();
  #ids = 0;

  constructor(connection: DuckDBConnection) {
    // The Node API's own wrappers set values one by one, so the callbacks use the bindings.
    const wrapper = new DuckDBTableFunction();
    const table = wrapper.table_function;
    duckdb.table_function_set_name(table, "varve_exchange");
    duckdb.table_function_add_parameter(table, duckdb.create_logical_type(duckdb.Type.INTEGER));
    duckdb.table_function_set_bind(table, (info) => {
      const exchange = this.#exchanges.get(duckdb.get_int32(duckdb.bind_get_parameter(info, 0)));
      if (!exchange) return duckdb.bind_set_error(info, "There is no such exchange.");
      duckdb.bind_add_result_column(info, "filler", duckdb.create_logical_type(duckdb.Type.INTEGER));
      exchange.columnTypes.forEach((type, index) => duckdb.bind_add_result_column(info, `c${index}`, type));
      duckdb.bind_set_cardinality(info, exchange.rows, false);
      duckdb.bind_set_bind_data(info, exchange);
    });
    duckdb.table_function_set_init(table, (info) => {
      duckdb.init_set_max_threads(info, (duckdb.init_get_bind_data(info) as Registered).threads ?? 1);
      duckdb.init_set_init_data(info, { waitedMs: 0 } satisfies Scan);
    });
    duckdb.table_function_set_function(table, (info, output) => {
      const exchange = duckdb.function_get_bind_data(info) as Registered;
      const scan = duckdb.function_get_init_data(info) as Scan;
      try {
        fill(output, scan, exchange);
      } catch (error) {
        exchange.onFailure(error);
        duckdb.function_set_error(info, "The rows of an exchange could not be read.");
      }
    });
    connection.registerTableFunction(wrapper);
  }

  /** Returns the exchange's id. */
  add(exchange: Registered): number {
    const id = this.#ids++ % 2 ** 31;
    this.#exchanges.set(id, exchange);
    return id;
  }

  remove(id: number): void {
    this.#exchanges.delete(id);
  }
}

function fill(output: duckdb.DataChunk, scan: Scan, { open, types }: Exchange): void {
  const chunk = (scan.source ??= open()).take();
  if (chunk === "end") return duckdb.data_chunk_set_size(output, 0);
  const vector = (index: number): duckdb.Vector => duckdb.data_chunk_get_vector(output, index);
  if (chunk === "wait") {
    // Each poll takes time on the event loop, so the sleeps grow longer as the wait goes on.
    const sleepMs = Math.min(1 + Math.floor(scan.waitedMs / 4), MAX_SLEEP_MS);
    scan.waitedMs += sleepMs;
    writeVector(vector(0), { kind: "int" }, [sleepMs]);
    types.forEach((type, index) => writeVector(vector(index + 1), type, [null]));
    return duckdb.data_chunk_set_size(output, 1);
  }
  scan.waitedMs = 0;
  const { data, rows } = chunk;
  // The filler column is null in every real row.
  setValidity(vector(0), new Uint8Array(validityBytes(rows)));
  types.forEach((type, index) => copyVector(duckdb.data_chunk_get_vector(data, index), vector(index + 1), type, rows));
  duckdb.data_chunk_set_size(output, rows);
  // Free the chunk's native memory now. The garbage collector does not know its size, and would free it late.
  duckdb.data_chunk_reset(data);
}
