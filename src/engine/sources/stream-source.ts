import { BATCH_BYTES, BATCH_ROWS, batchOfRows, weigh } from "../../model/values/batches.js";
import { InputError } from "../../util/errors.js";
import { rowReader, vectorRowReader, type RowReader } from "../../model/values/from-javascript.js";
import { parseField } from "../../model/schema/schema-spec.js";
import { type Field, type Schema } from "../../model/types/types.js";
import type { Batch, Datum } from "../../model/types/values.js";
import type { ArrowData } from "../arrow/arrow-reader.js";
import type { Relation } from "../sql/conform.js";
import type { Session } from "../duckdb/engine.js";
import { HIDDEN, sqlNames } from "../sql/sql-text.js";
import type { BadRows } from "./rejects/bad-rows.js";
import { KeptObjects } from "./kept-objects.js";
import type { ObjectRows, RowEdit, RowSource, SourceContext } from "./source.js";
import { FEW_ROWS, Staging } from "./staging.js";
import { StreamRejects } from "./stream-rejects.js";
import { nextTurn } from "../../util/promises.js";
import { warnOf } from "../../util/events/warnings.js";
import { abortable } from "../../storage/abortable.js";

type Items = Iterable<unknown> | AsyncIterable<unknown>;

/** The indexes of the columns that an object left out, or null. */
const MISSING = parseField(`${HIDDEN}missing`, "list<int>");

/** Objects, or Arrow record batches, from an iterable that is read once. */
export class StreamSource implements RowSource {
  readonly #items: Items;
  readonly #context: SourceContext;
  readonly #rejects: StreamRejects | undefined;
  /** The indexes of the columns that some object has left out. */
  readonly #everMissing = new Set<number>();
  #opened: Promise<{ arrowFields: Field[] | undefined; items: Items }> | undefined;
  #staging: Staging | undefined;
  #filled: Promise<void> | undefined;
  /** For `mergeSchema` and `rescue`, which read the objects more than once. */
  #kept: KeptObjects | undefined;
  #keeping: Promise<void> | undefined;
  #edit: RowEdit | undefined;
  #close: (() => unknown) | undefined;

  constructor(items: Items, context: SourceContext) {
    this.#items = items;
    this.#context = context;
    if (context.setsAside) this.#rejects = new StreamRejects(items, context, (session) => this.#staged(session));
  }

  get badRows(): BadRows | undefined {
    return this.#rejects?.badRows;
  }

  get rowBytes(): number | undefined {
    return this.#staging?.rowBytes;
  }

  bytes(): Promise<number> {
    return Promise.resolve(this.#staging?.bytes ?? 0);
  }

  async inferSchema(): Promise<Field[]> {
    const { arrowFields } = await this.#open();
    if (!arrowFields)
      throw new InputError("A new table needs a schema: objects do not say what types their columns have.");
    return arrowFields;
  }

  async objects(schema: Schema): Promise<ObjectRows | undefined> {
    const { arrowFields, items } = await this.#open();
    if (arrowFields) return undefined;
    if (!Array.isArray(this.#items) && !this.#kept) {
      this.#kept = new KeptObjects(this.#context);
      this.#rejects?.useCopies(this.#kept);
      this.#keeping = this.#kept.fill(items, schema);
    }
    await this.#keeping;
    return {
      forEach: async (visit) => {
        let number = 0;
        for await (const page of this.#pages()) {
          for (const row of page) {
            number++;
            if (!this.badRows?.has(0, number)) visit(row, number);
          }
          await nextTurn();
          this.#context.signal?.throwIfAborted();
        }
      },
      editWith: async (edit) => {
        await this.#staging?.dispose();
        [this.#edit, this.#staging, this.#filled] = [edit, undefined, undefined];
      },
    };
  }

  /** The objects of an array or of a stream that has been kept. */
  async *#pages(): AsyncGenerator<readonly unknown[]> {
    const array = this.#items as readonly unknown[];
    if (this.#kept) yield* this.#kept.pages();
    else for (let start = 0; start < array.length; start += BATCH_ROWS) yield array.slice(start, start + BATCH_ROWS);
  }

  async prepare(schema: Schema, { tracksMissing = false } = {}): Promise<Batch | undefined> {
    const { arrowFields, items } = await this.#open();
    this.#staging ??= new Staging(arrowFields ?? (tracksMissing ? [...schema, MISSING] : schema));
    this.#filled ??= this.#staging.fill(
      arrowFields
        ? arrowBatches(items, arrowFields, this.#rejects)
        : objectBatches(
            this.#edit ? (this.#kept ?? this.#items) : items,
            schema,
            this.#edit,
            tracksMissing ? this.#everMissing : undefined,
            this.#rejects,
          ),
      this.#context,
    );
    await this.#filled;
    const batch = this.#staging.fields === schema ? this.#staging.batch : undefined;
    return batch && (this.#rejects?.goodRows(batch) ?? batch);
  }

  async relations(session: Session): Promise<Relation[]> {
    const staged = await this.#staged(session);
    const relation = (await this.#rejects?.goodRelation(session, staged)) ?? staged;
    if (relation.fields.at(-1) !== MISSING) return [relation];
    const given = (index: number): string =>
      this.#everMissing.has(index)
        ? `NOT coalesce(list_contains(${sqlNames(relation.fields).at(-1)}, ${index}), false)`
        : "true";
    return [{ ...relation, fields: relation.fields.slice(0, -1), given }];
  }

  async dispose(): Promise<void> {
    const closed = Promise.resolve().then(this.#close).catch(warnOf(this.#context.engine.emit, "SOURCE_NOT_CLOSED"));
    await Promise.all([this.#staging?.dispose(), this.#rejects?.dispose(), this.#kept?.dispose(), closed]);
  }

  async #staged(session: Session): Promise<Relation> {
    const { arrowFields } = await this.#open();
    return this.#staging!.relation(session, arrowFields ? "The Arrow data" : "The data");
  }

  /** Looks at the first item, to tell objects from Arrow. */
  #open(): Promise<{ arrowFields: Field[] | undefined; items: Items }> {
    return (this.#opened ??= (async () => {
      const source = this.#items;
      const iterator =
        Symbol.iterator in source && !isAsyncReader(source)
          ? source[Symbol.iterator]()
          : abortable(source as AsyncIterable<unknown>, this.#context.signal);
      this.#close = () => iterator.return?.();
      const next = iterator.next();
      const first = await next;
      const items =
        next === first
          ? resume(first, iterator as Iterator<unknown>)
          : resumeAsync(first, iterator as AsyncIterator<unknown>);
      if (!isArrow(first.value)) return { arrowFields: undefined, items };
      const { arrowColumns } = await import("../arrow/arrow-reader.js");
      return { arrowFields: arrowColumns(first.value), items };
    })());
  }
}

/** Arrow's readers have both iterators, and only one of them works. */
function isAsyncReader(source: object): boolean {
  return "isAsync" in source && (source as { isAsync(): boolean }).isAsync();
}

/** Recognises Arrow data by its members, since the caller's copy of the Arrow library may not be Varve's. */
export function isArrow(value: unknown): value is ArrowData {
  return typeof value === "object" && value !== null && "getChildAt" in value && "schema" in value;
}

/** Puts the first item back before the rest. A generator is avoided, because it would double the cost of each step. */
function resume(first: IteratorResult<unknown>, rest: Iterator<unknown>): Iterable<unknown> {
  let isFirst = true;
  const next = (): IteratorResult<unknown> => (isFirst ? ((isFirst = false), first) : rest.next());
  return { [Symbol.iterator]: () => ({ next }) };
}

async function* resumeAsync(first: IteratorResult<unknown>, rest: AsyncIterator<unknown>): AsyncGenerator<unknown> {
  for (let next = first; !next.done; next = await rest.next()) yield next.value;
}

/** With `everMissing`, each row ends in its `MISSING` column. */
async function* objectBatches(
  items: Items,
  schema: Schema,
  edit: RowEdit | undefined,
  everMissing: Set<number> | undefined,
  rejects: StreamRejects | undefined,
): AsyncGenerator<Batch> {
  let readRow = rowReader(schema);
  const read: RowReader = (item, place) => readRow(edit ? edit(item, place) : item, place);
  let rows: Datum[][] = [];
  let [count, weight] = [0, 0];
  const isFullWith = (item: unknown): boolean => {
    const values = rejects ? rejects.readObject(read, item, ++count) : read(item, ++count);
    // A bad row is staged as nulls, so that the rows after it keep their numbers.
    const row = values ?? schema.map(() => null);
    if (everMissing) {
      const missing = values && missingFrom(item as Record<string, unknown>, row, schema);
      for (const index of missing ?? []) everMissing.add(index);
      row.push(missing ?? null);
    }
    weight += weigh(row);
    return rows.push(row) >= BATCH_ROWS || weight >= BATCH_BYTES;
  };
  const take = (): Batch => {
    const batch = batchOfRows(rows, schema.length + (everMissing ? 1 : 0));
    // With more rows than this, none stays in JavaScript.
    if (count > FEW_ROWS && count - rows.length <= FEW_ROWS) readRow = vectorRowReader(schema);
    [rows, weight] = [[], 0];
    return batch;
  };
  const takeFull = async (): Promise<Batch> => {
    await rejects?.flush();
    return take();
  };
  // Awaiting each row of an array would double the cost.
  if (Symbol.iterator in items) {
    for (const item of items) if (isFullWith(item)) yield takeFull();
  } else {
    for await (const item of items) if (isFullWith(item)) yield takeFull();
  }
  if (rows.length > 0) yield take();
}

function missingFrom(item: Record<string, unknown>, row: readonly Datum[], schema: Schema): number[] | null {
  if (!row.includes(null)) return null;
  return schema.flatMap(({ name }, index) => (row[index] === null && item[name] !== null ? index : []));
}

async function* arrowBatches(
  items: Items,
  fields: readonly Field[],
  rejects: StreamRejects | undefined,
): AsyncGenerator<Batch> {
  const { readArrow } = await import("../arrow/arrow-reader.js");
  let rows = 0;
  for await (const item of items) {
    if (!isArrow(item)) throw new InputError("A source must be all objects or all Arrow data.");
    yield* readArrow(item, fields, rows, rejects?.forArrow());
    rows += item.numRows;
  }
}
