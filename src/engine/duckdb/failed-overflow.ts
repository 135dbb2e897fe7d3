import { InputError, quoted } from "../../util/errors.js";
import type { Schema } from "../../model/types/types.js";
import type { Session } from "./engine.js";
import type { Diagnosis } from "../sql/failures.js";
import { holdsWide } from "../sql/wide-integers.js";

/** Finds the column of a query that has outgrown even 128 bits. `from` has the columns as c0, c1 and so on. */
export function overflowIn(session: Session, from: string, columns: Schema): Diagnosis {
  const overflows = async (argument: string): Promise<boolean> =>
    (await session.attempt(`SELECT max(${argument}) FROM ${from}`))?.type === "Out of Range";
  return async (cause) => {
    const wide = columns.filter(({ type }) => holdsWide(type) || (type.kind === "decimal" && type.precision === 38));
    // DuckDB computes only the columns asked for. If the query overflows with none, the cause is in some other clause.
    if (cause.type !== "Out of Range" || wide.length === 0 || (await overflows("1"))) return undefined;
    for (const column of wide) {
      if (await overflows(`c${columns.indexOf(column)}`))
        return new InputError(`Column ${quoted(column.name)} cannot be worked out: ${cause.message}`, {
          column: column.name,
          cause,
        });
    }
    return undefined;
  };
}
