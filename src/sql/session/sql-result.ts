import type { WorkOptions } from "../../table/shared/options.js";
import { RowStream, type StreamContext } from "../../table/run/row-stream.js";
import type { SqlCall } from "./calls.js";
import { readingOptions, type StatementOutcome } from "./results.js";

/** The rows of a statement. Awaiting it is the same as `toArray()`. */
export class SqlResult<Row> extends RowStream<Row> implements PromiseLike<Row[]> {
  readonly #call: SqlCall;

  /** @internal */
  constructor(context: StreamContext, work: WorkOptions, call: SqlCall, outcome: Promise<StatementOutcome>) {
    const options = { ...work };
    super(context, options, async () => {
      call.ask();
      Object.assign(options, readingOptions(await outcome, options));
      return outcome;
    });
    this.#call = call;
  }

  /** All the rows, in memory. */
  override toArray(): Promise<Row[]> {
    return this.#call.read(super.toArray());
  }

  /** Reads all the rows. */
  then<A = Row[], B = never>(
    onRows?: ((rows: Row[]) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    return this.toArray().then(onRows, onError);
  }

  /** Reads all the rows, and handles a failure. */
  catch<B>(onError: (error: unknown) => B | PromiseLike<B>): Promise<Row[] | B> {
    return this.toArray().catch(onError);
  }
}
