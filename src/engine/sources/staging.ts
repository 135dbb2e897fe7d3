import { concatBatches, weigh } from "../../model/values/batches.js";
import { nextTurn } from "../../util/promises.js";
import type { Field } from "../../model/types/types.js";
import type { Batch } from "../../model/types/values.js";
import type { Relation } from "../sql/conform.js";
import type { Session } from "../duckdb/engine.js";
import { placeOfRow } from "../sql/places.js";
import { HIDDEN, readParquet, sqlNames, sqlType, textLiteral } from "../sql/sql-text.js";
import { asEncoded, decodeVariants } from "../sql/variants.js";
import type { SourceContext } from "./source.js";
import type { ScratchSpace } from "../../storage/scratch.js";

/** Up to these limits, rows stay in JavaScript, and a write need not load DuckDB. */
export const FEW_ROWS = 8192;
const FEW_BYTES = 4 * 2 ** 20;
/** Beyond those limits, rows go to temporary Parquet files, each of about this many bytes of memory. */
const SLICE_BYTES = 32 * 2 ** 20;
const SLICE = "slice";

const ROW = `${HIDDEN}row`;

/** Holds a stream of batches in bounded memory, so that it can be read more than once. */
export class Staging {
  readonly fields: readonly Field[];
  /** Roughly the bytes of an average row. */
  rowBytes: number | undefined;
  /** Roughly the bytes of all the rows. */
  bytes = 0;
  #held: Batch[] = [];
  #scratch: ScratchSpace | undefined;
  readonly #slices: { readonly path: string; readonly rowsBefore: number }[] = [];

  constructor(fields: readonly Field[]) {
    this.fields = fields;
  }

  /** All the rows, if they were few. */
  get batch(): Batch | undefined {
    return this.#slices.length === 0 ? concatBatches(this.#held, this.fields.length) : undefined;
  }

  async fill(batches: AsyncGenerator<Batch>, { engine, signal, onRows }: SourceContext): Promise<void> {
    let [rows, bytes, hasEnded] = [0, 0, false];
    /** Gives the next batches, up to the one that passes a limit. */
    const take = async function* (maxRows: number, maxBytes: number): AsyncGenerator<Batch> {
      while (!hasEnded && rows <= maxRows && bytes <= maxBytes) {
        const next = await batches.next();
        if (next.done) return void (hasEnded = true);
        signal?.throwIfAborted();
        rows += next.value.length;
        bytes += weigh(next.value.columns);
        onRows?.(rows);
        yield next.value;
      }
    };
    const slice = async function* (first: Batch[]): AsyncGenerator<Batch> {
      yield* first.splice(0);
      for await (const batch of take(Infinity, bytes + SLICE_BYTES)) {
        yield batch;
        // Yield to the event loop, which neither an insert nor reading an array ever does.
        await nextTurn();
      }
    };
    const types = this.fields.map((field) => asEncoded(field).type);
    let saving: Promise<void> | undefined;
    try {
      for await (const batch of take(FEW_ROWS, FEW_BYTES)) this.#held.push(batch);
      for (let rowsBefore = 0; !hasEnded; rowsBefore = rows) {
        const session = await engine.openSession(signal);
        // An interrupt would undo the transaction below, and the rows with it. A slice is bounded, so none is needed.
        session.markUnrepeatable();
        session.markShort();
        try {
          // In a transaction DuckDB stores the rows once, and not again at a commit.
          await session.run("BEGIN");
          await createTable(session, SLICE, this.fields);
          await session.insert(SLICE, types, slice(this.#held));
          await saving;
        } catch (error) {
          session.close();
          throw error;
        }
        this.#scratch = engine.scratch;
        const path = engine.scratch.newPath(".parquet");
        this.#slices.push({ path, rowsBefore });
        // One slice is saved on another thread while the next is gathered.
        const copy = `COPY ${SLICE} TO ${textLiteral(path)} (FORMAT parquet, DICTIONARY_SIZE_LIMIT 1)`;
        saving = session.run(copy).finally(() => session.close());
        saving.catch(() => undefined);
      }
      [this.bytes, this.rowBytes] = [bytes, rows > 0 ? bytes / rows : undefined];
      await saving;
    } finally {
      await saving?.catch(() => undefined);
      // It is still open only after a failure, which is the one to report.
      await batches.return(undefined).catch(() => undefined);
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
    await this.#scratch?.discard(this.#slices.splice(0).map(({ path }) => path));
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
    fields.map((field) => asEncoded(field).type),
    [batch],
  );
  return numbered(fields, name, table, "rowid");
}

function numbered(fields: readonly Field[], name: string, from: string, index: string): Relation {
  const columns = sqlNames(fields).map(
    (column, position) => `${decodeVariants(`c${position}`, fields[position]!.type)} AS ${column}`,
  );
  return {
    sql: `SELECT ${columns.join(", ")}, ${index} + 1 AS ${ROW} FROM ${from}`,
    fields,
    name,
    place: placeOfRow("row", ROW),
    locator: ROW,
  };
}

function createTable(session: Session, table: string, fields: readonly Field[]): Promise<void> {
  const columns = fields.map((field, index) => `c${index} ${sqlType(asEncoded(field).type)}`);
  return session.run(`CREATE OR REPLACE TEMPORARY TABLE ${table} (${columns.join(", ")})`);
}
