import type { RowMask } from "../../model/table/row-mask.js";
import type { Batch, Datum } from "../../model/types/values.js";
import type { RowReader } from "../../model/values/from-javascript.js";
import { InputError, placeOf } from "../../util/errors.js";
import type { UnreadableValue } from "../arrow/arrow-reader.js";
import type { Session } from "../duckdb/engine.js";
import type { Relation } from "../sql/conform.js";
import { KeptObjects } from "./kept-objects.js";
import { BadRows } from "./rejects/bad-rows.js";
import { OriginalObjects, preserved } from "./rejects/original-objects.js";
import { readOriginals } from "./rejects/original-rows.js";
import type { SourceContext } from "./source.js";

/** Sets aside the bad rows of objects or Arrow data, and can give any row back as it came. */
export class StreamRejects {
  readonly badRows: BadRows;
  readonly #context: SourceContext;
  readonly #staged: (session: Session) => Promise<Relation>;
  /** An array still has its rows, so they need no copies. */
  #objects: readonly unknown[] | OriginalObjects | KeptObjects;
  /** Present for Arrow data: by row, the values that were staged as null because they cannot be read. */
  #unreadable: Map<number, Record<string, unknown>> | undefined;

  constructor(items: unknown, context: SourceContext, staged: (session: Session) => Promise<Relation>) {
    this.badRows = new BadRows((_, numbers) => this.#originals(numbers), context.engine.scratch);
    this.#context = context;
    this.#staged = staged;
    this.#objects = Array.isArray(items) ? items : new OriginalObjects(context.engine.scratch);
  }

  get #copies(): OriginalObjects | undefined {
    return this.#objects instanceof OriginalObjects ? this.#objects : undefined;
  }

  /**
   * Uses the copies that the source already keeps, so that no second copies are made. Call it before any row is read.
   */
  useCopies(kept: KeptObjects): void {
    this.#objects = kept;
  }

  /** The row's values, or undefined if it has been set aside. */
  readObject(read: RowReader, item: unknown, number: number): Datum[] | undefined {
    let values: Datum[] | undefined;
    try {
      values = read(item, number);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.badRows.add(0, { message: error.message, ...placeOf(error), original: this.#copies && preserved(item) });
    }
    this.#copies?.add(values && item);
    return values;
  }

  async flush(): Promise<void> {
    await this.#copies?.flush();
  }

  /** The callback that `readArrow` calls for a value that it cannot read. */
  forArrow(): (value: UnreadableValue) => void {
    const unreadable = (this.#unreadable ??= new Map<number, Record<string, unknown>>());
    return ({ error, column, value }) => {
      this.badRows.add(0, { message: error.message, ...placeOf(error) });
      unreadable.set(error.row!, { ...unreadable.get(error.row!), [column]: value });
    };
  }

  goodRows({ length, columns }: Batch): Batch {
    const isGood = (_: Datum, index: number): boolean => !this.badRows.has(0, index + 1);
    return { length: length - this.badRows.count, columns: columns.map((column) => column.filter(isGood)) };
  }

  async goodRelation(session: Session, staged: Relation): Promise<Relation> {
    const isGood = await this.badRows.isGood(session, "0", staged.locator!);
    return { ...staged, sql: `SELECT * FROM (${staged.sql}) WHERE ${isGood}` };
  }

  async dispose(): Promise<void> {
    await Promise.all([this.#copies?.dispose(), this.badRows.dispose()]);
  }

  async *#originals(numbers: RowMask): AsyncGenerator<readonly [number, unknown]> {
    const [unreadable, objects] = [this.#unreadable, this.#objects];
    if (unreadable) {
      const present = (values: object, number: number): unknown => ({ ...values, ...unreadable.get(number) });
      yield* readOriginals(this.#context, async (session) => ({ ...(await this.#staged(session)), present }), numbers);
    } else if (objects instanceof OriginalObjects || objects instanceof KeptObjects) yield* objects.read(numbers);
    else for (const number of numbers.positions()) yield [number, objects[number - 1]];
  }
}
