import type { RowMask } from "../../../model/table/row-mask.js";
import { rowMaker } from "../../../model/values/to-javascript.js";
import type { Engine, Session } from "../../duckdb/engine.js";
import { inMasks } from "../../read/masks.js";
import type { Relation } from "../../sql/conform.js";
import { forOutput } from "../../sql/reshape.js";
import { sqlNames } from "../../sql/sql-text.js";

/** A query for rows in their own columns, before any conversion. */
export interface OriginalRows extends Pick<Relation, "sql" | "fields" | "locator"> {
  /** Makes the row that the caller gets from the object of its values. By default it is that object. */
  readonly present?: (values: Record<string, unknown>, number: number) => unknown;
}

/** Gives the rows with these numbers, in order, each after its number. */
export async function* readOriginals(
  { engine, signal }: { readonly engine: Engine; readonly signal?: AbortSignal },
  open: (session: Session) => Promise<OriginalRows>,
  numbers: RowMask,
): AsyncGenerator<readonly [number, unknown]> {
  const session = await engine.openSession(signal);
  try {
    const { sql, fields, locator, present = (values) => values } = await open(session);
    const columns = sqlNames(fields).map((name, index) => forOutput(name, fields[index]!.type));
    const table = session.newName();
    const isWanted = await inMasks(session, [numbers], "0", locator!);
    const select = `CREATE OR REPLACE TEMPORARY TABLE ${table} AS SELECT * FROM (${sql}) WHERE ${isWanted}`;
    // A value of a Parquet file that cannot be read at all is handed over as null.
    await session.refusals.during(
      session,
      () => true,
      () => session.run(select),
    );
    const makeRows = rowMaker(fields, { timestamps: "string" });
    const query = `SELECT ${columns.join(", ")}, CAST(${locator} AS INTEGER) FROM ${table} ORDER BY ${locator}`;
    for await (const batch of session.stream(query, [...fields.map(({ type }) => type), { kind: "int" }])) {
      const found = batch.columns.at(-1) as number[];
      for (const [index, values] of makeRows(batch).entries()) yield [found[index]!, present(values, found[index]!)];
    }
  } finally {
    session.close();
  }
}
