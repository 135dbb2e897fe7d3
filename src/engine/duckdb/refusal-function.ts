// Varve's SQL refuses a value by calling `error`, which ends the statement at the first one. To find all the bad rows
// in one pass, a session hides `error` behind a macro of its own, which reports the message and gives null. So one and
// the same SQL decides what fits, whether a bad row fails a write or is set aside.
//
// DuckDB's `TRY` would also go on after a refusal, but it would lose the message.
import { BOOLEAN, DuckDBScalarFunction, INTEGER, VARCHAR, type DuckDBConnection } from "@duckdb/node-api";
import { CATCHABLE_ERROR } from "../sql/failures.js";
import { readChunk } from "./vectors/read-vectors.js";

/** Is given each message. If it returns false, the statement fails with that message as usual. */
export type RefusalListener = (message: string) => boolean;

/** The SQL function that reports refusals. A database has one, which its sessions share. */
export class RefusalFunction {
  readonly #listeners = new Map<number, RefusalListener>();
  #ids = 0;

  constructor(connection: DuckDBConnection) {
    connection.registerScalarFunction(
      DuckDBScalarFunction.create({
        name: "varve_report",
        parameterTypes: [INTEGER, VARCHAR],
        returnType: BOOLEAN,
        volatile: true,
        mainFunction: (_, input, output) => {
          const { columns } = readChunk(input.chunk, [{ kind: "int" }, { kind: "string" }]);
          const [ids, messages] = columns as [number[], string[]];
          messages.forEach((message, row) => {
            if (!this.#listeners.get(ids[row]!)?.(message)) throw new Error(message);
            output.setItem(row, true);
          });
          output.flush();
        },
      }),
    );
  }

  /** Does work during which the session's refusals go to the listener. */
  async during<T>(
    session: { run(sql: string): Promise<void> },
    listener: RefusalListener,
    work: () => Promise<T>,
  ): Promise<T> {
    const id = this.#ids++ % 2 ** 31;
    await session.run(
      `CREATE OR REPLACE TEMPORARY MACRO error(message) AS CASE WHEN varve_report(${id}, message) THEN NULL END;
       CREATE OR REPLACE TEMPORARY MACRO ${CATCHABLE_ERROR}(message) AS CASE WHEN CAST(message AS BOOLEAN) THEN NULL END`,
    );
    this.#listeners.set(id, listener);
    try {
      return await work();
    } finally {
      this.#listeners.delete(id);
      // A macro that cannot be dropped has no listener, and so fails as `error` does.
      await session.run("DROP MACRO IF EXISTS temp.main.error").catch(() => undefined);
    }
  }
}
