import { rm } from "node:fs/promises";
import { concatBatches, weigh } from "../../model/batches.js";
import type { Field } from "../../model/types.js";
import type { Batch } from "../../model/values.js";
import type { Relation } from "../conform.js";
import { openSession, type Session } from "../engine.js";
import { scratchPath } from "../scratch.js";
import { HIDDEN, readParquet, sqlNames, sqlType, textLiteral } from "../sql-text.js";
import type { SourceContext } from "./source.js";

/** Up to here rows stay in JavaScript, and a write need not load DuckDB. */
const FEW_ROWS = 8192;
const FEW_BYTES = 4 * 2 ** 20;
/** Past that they go to temporary Parquet files of about this much memory each. */
const SLICE_BYTES = 32 * 2 ** 20;

const ROW = `${HIDDEN}row`;

/** Holds a stream of batches in bounded memory, so that it can be read more than once. */
export class Staging {
  readonly fields: readonly Field[];
  #held: Batch[] = [];
  readonly #slices: { readonly path: string; readonly rowsBefore: number }[] = [];

  constructor(fields: readonly Field[]) {
    this.fields = fields;
  }

  /** All the rows, if they were few. */
  get batch(): Batch | undefined {
    return this.#slices.length === 0 ? concatBatches(this.#held, this.fields.length) : undefined;
  }

  async fill(batches: AsyncIterable<Batch>, { signal, onRows }: SourceContext): Promise<void> {
    const types = this.fields.map((field) => field.type);
    let spill: { session: Session; table: string } | undefined;
    let [rows, sliced, weight] = [0, 0, 0];
    const slice = async ({ session, table }: NonNullable<typeof spill>): Promise<void> => {
      const path = scratchPath(".parquet");
      this.#slices.push({ path, rowsBefore: sliced });
      await session.run(`COPY ${table} TO ${textLiteral(path)} (FORMAT parquet, DICTIONARY_SIZE_LIMIT 1)`);
      await createTable(session, table, this.fields);
      [sliced, weight] = [rows, 0];
    };
    try {
      for await (const batch of batches) {
        signal?.throwIfAborted();
        this.#held.push(batch);
        rows += batch.length;
        weight += weigh(batch.columns);
        onRows?.(rows);
        if (!spill) {
          if (rows <= FEW_ROWS && weight <= FEW_BYTES) continue;
          const session = await openSession(signal);
          spill = { session, table: session.newName() };
          await createTable(session, spill.table, this.fields);
        }
        for (const held of this.#held.splice(0)) await spill.session.insert(spill.table, types, held);
        if (weight >= SLICE_BYTES) await slice(spill);
      }
      if (spill && rows > sliced) await slice(spill);
    } finally {
      spill?.session.close();
    }
  }

  async relation(session: Session, name: string): Promise<Relation> {
    const { fields, batch } = this;
    if (batch) return batchRelation(session, fields, batch, name);
    const before = `[${this.#slices.map((slice) => slice.rowsBefore).join(", ")}][CAST(file_index AS BIGINT) + 1]`;
    return numbered(fields, name, readParquet(this.#slices.map(({ path }) => path)), `${before} + file_row_number`);
  }

  async dispose(): Promise<void> {
    this.#held = [];
    await Promise.allSettled(this.#slices.splice(0).map(({ path }) => rm(path, { force: true })));
  }
}

export async function batchRelation(
  session: Session,
  fields: readonly Field[],
  batch: Batch,
  name: string,
): Promise<Relation> {
  const table = session.newName();
  await createTable(session, table, fields);
  await session.insert(
    table,
    fields.map((field) => field.type),
    batch,
  );
  return numbered(fields, name, table, "rowid");
}

function numbered(fields: readonly Field[], name: string, from: string, index: string): Relation {
  const columns = sqlNames(fields).map((column, position) => `c${position} AS ${column}`);
  return {
    sql: `SELECT ${columns.join(", ")}, ${index} AS ${ROW} FROM ${from}`,
    fields,
    name,
    place: `concat('Row ', ${ROW} + 1)`,
  };
}

function createTable(session: Session, table: string, fields: readonly Field[]): Promise<void> {
  const columns = fields.map((field, index) => `c${index} ${sqlType(field.type)}`);
  return session.run(`CREATE OR REPLACE TEMPORARY TABLE ${table} (${columns.join(", ")})`);
}
