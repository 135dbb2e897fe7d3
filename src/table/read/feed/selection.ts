// Applies `where` and `columns` to commits whose schemas differ.
//
// Once a name has been matched to a column, it follows that column through renames. The cursor stores these matches, so
// a program that restarts with the same options reads the same columns as if it had never stopped.

import { bindFilter, NO_FILTER, type Filter } from "../../../engine/expression/filter.js";
import { HIDDEN, literal, sqlNames } from "../../../engine/sql/sql-text.js";
import type { FileLayout, TableConfiguration } from "../../../model/table/configuration.js";
import { findField } from "../../../model/types/schema.js";
import type { Field, Schema } from "../../../model/types/types.js";
import { InputError, quoted } from "../../../util/errors.js";
import { CHANGE_TYPE } from "../../run/change-feed.js";
import { pickColumns, type ScanTask } from "../../run/row-stream.js";
import type { TableContext } from "../../shared/context.js";
import type { SignalOptions, Where } from "../../shared/options.js";

/** An id that survives a rename, and that a later column with the same name does not share. */
export function columnIdOf(field: Field, layout: FileLayout): string {
  return layout.matchBy === "id" ? String(field.id) : field.physicalName;
}

interface Request extends SignalOptions {
  readonly where?: Where;
  readonly columns?: readonly string[];
}

/** A selection, for the commits of one configuration. */
export interface BoundSelection {
  readonly configuration: TableConfiguration;
  /** The columns that the consumer gets, under the names that it knows them by. */
  readonly schema: Schema;
  readonly filter: Filter;
  /** The columns of the configuration that have to be read. */
  readonly wanted: Schema;
  /** As `Cursor.names`. */
  readonly names: ReadonlyMap<string, string>;
  /** Takes changes in the configuration's schema, and gives the matching ones in `schema`. */
  apply(parts: AsyncIterable<ScanTask>): AsyncIterable<ScanTask>;
}

export class Selection {
  readonly #context: TableContext;
  readonly #request: Request;
  /** The configuration in which a name that has not been matched yet is looked up. */
  readonly #newest: TableConfiguration;
  readonly #columns: readonly string[] | undefined;
  #names: ReadonlyMap<string, string>;
  #bound: BoundSelection | undefined;
  /** A bound filter keeps the time at which it was bound, and a feed may be followed for days. */
  #readsClock = false;

  constructor(context: TableContext, request: Request, newest: TableConfiguration, names: ReadonlyMap<string, string>) {
    this.#context = context;
    this.#request = request;
    this.#newest = newest;
    this.#names = names;
    const remembered = Array.from(names.keys(), (name) => ({ ...CHANGE_TYPE, name }));
    const known = [...remembered, ...newest.schema.filter(({ name }) => !names.has(name))];
    this.#columns =
      request.columns === undefined ? undefined : pickColumns(known, request.columns).map(({ name }) => name);
  }

  /** Call it for each commit in order, since the matches of one commit hold for the next. */
  async bind(configuration: TableConfiguration): Promise<BoundSelection> {
    if (this.#bound?.configuration === configuration && !this.#readsClock) return this.#bound;
    const { schema: own, layout } = configuration;
    const { present, future, dropped } = this.#match(configuration);
    const visible = [...Array.from(present, ([name, field]) => ({ ...field, name })), ...future];
    const filter = await this.#bindFilter(visible, dropped);
    this.#readsClock = filter.readsClock === true;

    // If a name's column was dropped, the name passes to a new column of that name, if there is one.
    const sourceOf = (name: string) => present.get(name) ?? (dropped.includes(name) ? findField(own, name) : undefined);
    const picked =
      this.#columns?.flatMap((name) => {
        const source = sourceOf(name);
        return source ? { name, source } : [];
      }) ?? own.map((source) => ({ name: source.name, source }));
    const schema = picked.map(({ name, source }) => ({ ...source, name }));

    const names = new Map<string, string>();
    for (const name of [...(this.#columns ?? []), ...filter.columns.map((field) => field.name)]) {
      const source = sourceOf(name);
      const identity = source ? columnIdOf(source, layout) : this.#names.get(name);
      if (identity !== undefined) names.set(name, identity);
    }
    this.#names = names;

    const [inner, outer] = [sqlNames([...own, CHANGE_TYPE]), sqlNames([...schema, CHANGE_TYPE])];
    const columnOf = (field: Field): string => inner[own.indexOf(field)]!;
    // An update may move its row into or out of the filter, and then only one of its two images matches.
    const asHalves = `if(${inner.at(-1)} IN ('delete', 'update_preimage'), 'delete', 'insert')`;
    const values = [...picked.map(({ source }) => columnOf(source)), filter === NO_FILTER ? inner.at(-1) : asHalves];
    const tested = filter.columns.map((field) => {
      const source = present.get(field.name);
      const value = source ? columnOf(source) : literal(field.type, field.initialDefault ?? null);
      return `${value} AS ${sqlNames(visible)[visible.indexOf(field)]}`;
    });
    const carried = [...values.map((value, index) => `${value} AS ${HIDDEN}value_${index}`), ...tested].join(", ");
    const select = outer.map((name, index) => `${HIDDEN}value_${index} AS ${name}`).join(", ");
    // OFFSET keeps the filter from running, and perhaps failing, on rows of the same files that did not change.
    const query = (rows: string): string =>
      `SELECT ${select} FROM (SELECT ${carried} FROM (${rows})${filter === NO_FILTER ? "" : " OFFSET 0"}) WHERE ${filter.sql}`;
    async function* apply(parts: AsyncIterable<ScanTask>): AsyncGenerator<ScanTask> {
      for await (const part of parts) yield async (session) => query(await part(session));
    }
    const sources = [
      ...picked.map(({ source }) => source),
      ...filter.columns.flatMap(({ name }) => present.get(name) ?? []),
    ];
    return (this.#bound = { configuration, schema, filter, wanted: [...new Set(sources)], names, apply });
  }

  /** Sorts the usable names by whether a configuration has their column, does not have it yet, or has dropped it. */
  #match({ schema, layout }: TableConfiguration) {
    const byIdentity = new Map(schema.map((field) => [columnIdOf(field, layout), field]));
    const [present, future, dropped] = [new Map<string, Field>(), new Array<Field>(), new Array<string>()];
    for (const [name, identity] of this.#names) {
      const field = byIdentity.get(identity);
      if (field) present.set(name, field);
      else dropped.push(name);
    }
    for (const wanted of this.#newest.schema.filter(({ name }) => !this.#names.has(name))) {
      const field = byIdentity.get(columnIdOf(wanted, this.#newest.layout));
      if (field) present.set(wanted.name, field);
      else future.push({ ...wanted, required: false });
    }
    return { present, future, dropped };
  }

  async #bindFilter(visible: Schema, dropped: readonly string[]): Promise<Filter> {
    const { where, signal } = this.#request;
    if (where === undefined) return NO_FILTER;
    try {
      return await this.#context.runtime.engine.withSession(signal, (session) => bindFilter(session, where, visible));
    } catch (cause) {
      const unknown = cause instanceof InputError && cause.cause instanceof InputError ? cause.cause.column : undefined;
      const column = dropped.find((name) => name.toLowerCase() === unknown?.toLowerCase());
      if (column === undefined) throw cause;
      throw new InputError(
        `The filter's column ${quoted(column)} has been dropped, so later changes cannot be matched with the rows ` +
          "that were told before. Start again without the cursor, and with another filter.",
        { column, cause },
      );
    }
  }
}
