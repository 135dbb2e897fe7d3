import { Staging } from "../../engine/sources/staging.js";
import { DEFAULT_FORMAT, PROVIDERS } from "../../formats/providers.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import { checkNames, type SchemaSpec } from "../../model/schema/schema-spec.js";
import { formatType, type Schema } from "../../model/types/types.js";
import type { Batch } from "../../model/types/values.js";
import type { Warehouse } from "../../sql/session/warehouse.js";
import { createTable } from "../../table/create.js";
import { KeyFinder } from "../../table/keys/key-finder.js";
import type { TableDefinition } from "../../table/locate/new-table.js";
import { commitWork } from "../../table/run/commit-work.js";
import type { TableContext } from "../../table/shared/context.js";
import type { SignalOptions } from "../../table/shared/options.js";
import type { Table } from "../../table/table.js";
import type { Transaction } from "../../transaction/transaction.js";
import { ConflictError, InputError } from "../../util/errors.js";
import { quoteName } from "../../util/sql-fragment.js";
import type { Shape } from "../shape/shape.js";
import { fieldOf } from "../shape/values.js";
import type { SourceTable } from "../source/describe.js";
import { addColumns, runsOf, SHAPE_PROPERTY } from "./reshape.js";

/** The property that names a copy's database, slot and source table. A table without it is never written to. */
const SOURCE_PROPERTY = "varve.postgres.source";

/** The copy of one source table, for one session. */
export class Replica {
  readonly source: SourceTable;
  readonly context: TableContext;
  readonly finder: KeyFinder;
  /** The shape of the rows that the copy has, or is about to be given. */
  shape: Shape;
  /** The copy has the transactions that committed before this position. Undefined if the table has yet to be copied. */
  position: number | undefined;
  membership: number | undefined;
  readonly #origin: string;
  readonly #opened: TableSnapshot;
  /** The text of the shape that this session last saw in the table. */
  #stored: string | undefined;

  /** Creates the table if it is missing. `origin` names the database and the slot. */
  static async open(
    warehouse: Warehouse,
    source: SourceTable,
    origin: string,
    options: TableDefinition & SignalOptions,
  ): Promise<Replica> {
    checkNames(source.shape.columns.map(fieldOf), `${source.name}, where case does not count`);
    const name = { parts: source.path, isPath: false, start: 0 };
    if (!(await warehouse.find(name))) await create(warehouse, source, origin, options);
    const table = await warehouse.open(name);
    const state = await table.context.format.load();
    if (options.format !== undefined && options.format !== table.format)
      throw new InputError(`The table ${table.location} is in the ${table.format} format, not ${options.format}.`);
    if (state.configuration.properties[SOURCE_PROPERTY] === `${origin}/${source.name}`)
      return new Replica(table, state, source, origin);
    throw new InputError(
      `The table ${table.location} is not a copy of ${source.name} from this database through this slot, and is left ` +
        "as it is. Remove it, or put the copies somewhere else.",
    );
  }

  private constructor({ context }: Table, opened: TableSnapshot, source: SourceTable, origin: string) {
    this.source = source;
    this.context = context;
    this.finder = new KeyFinder(context);
    this.shape = source.shape;
    this.#origin = origin;
    this.#opened = opened;
    this.#stored = opened.configuration.properties[SHAPE_PROPERTY];
  }

  /** Reads the position and the shape that are stored under this membership of the publication. */
  async resume(membership: number | undefined): Promise<void> {
    this.membership = membership;
    const stored = this.#stored;
    this.position = membership === undefined || !stored ? undefined : await this.#opened.appVersion(this.#appId);
    this.shape = this.position === undefined ? { ...this.source.shape, membership } : (JSON.parse(stored!) as Shape);
  }

  /** Throws if someone has changed the copy's columns. */
  checkColumns(schema: Schema = this.#opened.configuration.schema): void {
    const { columns } = this.shape;
    const isSame = schema.every(
      ({ name, type }, i) => name === columns[i]?.name && formatType(type) === columns[i].type,
    );
    if (isSame && schema.length === columns.length) return;
    const { name } = this.source;
    throw new InputError(`The columns of the copy of ${name} have been changed. Run once with --recopy ${name}.`);
  }

  /**
   * Stores the shape, and adds its new columns to the table. The position does not move, because a change that is older
   * than a column is given that column's `fill` too.
   */
  async grow(shape: Shape, signal: AbortSignal): Promise<void> {
    await commitWork(this.context, { signal, isolation: "serializable" }, async (transaction) => {
      await this.storePosition(transaction, this.position!);
      this.checkColumns(transaction.state.configuration.schema);
      await addColumns(runsOf(this.context, transaction, signal), this.source.name, shape);
    });
    this.shape = shape;
    this.committed(this.position!);
  }

  /** Keeps the rows of a snapshot in temporary files, until they are committed. */
  async stage(rows: AsyncGenerator<Batch>, signal: AbortSignal, onRows: (rows: number) => void): Promise<Staging> {
    const staging = new Staging(this.shape.columns.map(fieldOf));
    try {
      await staging.fill(rows, { engine: this.context.runtime.engine, signal, onRows });
      return staging;
    } catch (error) {
      await staging.dispose();
      throw error;
    }
  }

  /**
   * Stores the new position, if the table is still where this session left it.
   *
   * Race: this process is cut off from Postgres, and another copies the table afresh before this one notices. That leaves
   * the position under the old membership as it was, but the stored shape has the new membership.
   */
  async storePosition(transaction: Transaction, position: number): Promise<void> {
    const isSameCopy = transaction.state.configuration.properties[SHAPE_PROPERTY] === this.#stored;
    if (!isSameCopy || (await transaction.appVersion(this.#appId)) !== this.position)
      throw new ConflictError(`Another process has moved the copy of ${this.source.name} on.`);
    transaction.setAppVersion(this.#appId, position);
  }

  /** Call this after a commit, which has stored this position and the current shape. */
  committed(position: number): void {
    this.position = position;
    this.#stored = JSON.stringify(this.shape);
  }

  close(): void {
    this.finder.close();
  }

  get #appId(): string {
    return `postgres/${this.#origin}/${this.membership}`;
  }
}

async function create(
  warehouse: Warehouse,
  { path, name, shape }: SourceTable,
  origin: string,
  options: TableDefinition & SignalOptions,
): Promise<void> {
  const catalog = warehouse.options.catalog === undefined ? undefined : await warehouse.catalog("Replication");
  await catalog?.createNamespace([path[0]!]);
  const { format = catalog?.format ?? DEFAULT_FORMAT, signal } = options;
  const [location, tableOptions] = await warehouse.locate({ parts: path, isPath: false, start: 0 });
  // As text, because an object would reorder names that are numbers.
  const schema = shape.columns.map((column) => `${quoteName(column.name)} ${column.type}`).join(", ");
  await createTable(location, {
    ...tableOptions,
    format,
    schema: schema as unknown as SchemaSpec,
    mergeOnRead: true,
    properties: {
      ...PROVIDERS[format].replicaProperties,
      ...options.properties,
      [SOURCE_PROPERTY]: `${origin}/${name}`,
    },
    signal,
  });
}

export function outOfStep({ source: { name } }: Replica): InputError {
  return new InputError(
    `Postgres changed a row of ${name} that its copy lacks, so something else has changed one of them. ` +
      `Run once with --recopy ${name}.`,
  );
}
