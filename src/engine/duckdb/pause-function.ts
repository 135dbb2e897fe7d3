// Lets the program slow a statement down while it runs. DuckDB asks once for each chunk of rows, and sleeps on its own thread.
import duckdb from "@duckdb/node-bindings";
import { DuckDBScalarFunction, INTEGER, type DuckDBConnection } from "@duckdb/node-api";
import { viewOf } from "../../util/bytes.js";
import { HIDDEN } from "../sql/sql-text.js";
import { validityBytes } from "./vectors/vector-layout.js";
import { setValidity } from "./vectors/write-vectors.js";

/** The milliseconds to sleep before the next chunk. If it throws, the statement fails. */
export type Pause = () => number;

const PAUSE = `${HIDDEN}pause`;

/** The rows of a query, each chunk of them after its pause. The pause is a column, so that it stays above the whole query. */
export function pausedSql(query: string, id: number): string {
  return `SELECT * EXCLUDE (${PAUSE}) FROM (SELECT *, sleep_ms(varve_pause(${id})) AS ${PAUSE} FROM (${query}))
    WHERE CASE WHEN ${PAUSE} IS NULL THEN true ELSE error('A pause gave a value.') END`;
}

/** A database has one, which its sessions share. */
export class PauseFunction {
  readonly #pauses = new Map<number, Pause>();
  #ids = 0;

  constructor(connection: DuckDBConnection) {
    connection.registerScalarFunction(
      DuckDBScalarFunction.create({
        name: "varve_pause",
        parameterTypes: [INTEGER],
        returnType: INTEGER,
        volatile: true,
        mainFunction: (_, { chunk, rowCount }, output) => {
          const id = viewOf(duckdb.vector_get_data(duckdb.data_chunk_get_vector(chunk, 0), 4)).getInt32(0, true);
          const milliseconds = this.#pauses.get(id)?.() ?? 0;
          // Only the first row sleeps, and the others are null.
          const validity = new Uint8Array(validityBytes(rowCount));
          validity[0] = Number(milliseconds > 0);
          const { vector } = output as typeof output & { vector: duckdb.Vector };
          duckdb.copy_data_to_vector(vector, 0, Int32Array.of(milliseconds).buffer, 0, 4);
          setValidity(vector, validity);
        },
      }),
    );
  }

  /** Returns the id for `pausedSql`. */
  add(pause: Pause): number {
    const id = this.#ids++ % 2 ** 31;
    this.#pauses.set(id, pause);
    return id;
  }

  remove(id: number): void {
    this.#pauses.delete(id);
  }
}
