import { HIDDEN } from "../../sql/sql-text.js";

const NAME = new RegExp(`${HIDDEN}stage_\\d+`, "g");

/**
 * Values that are computed once for each row, in subqueries, and then used by name. SQL that repeats a value at each
 * level of nesting, or binds it with a lambda inside a lambda, costs DuckDB twice as much with each level.
 */
export class Stages {
  /** Whether the rows are so few that planning the query takes longer than running it. */
  readonly few: boolean;
  readonly #layers: string[][] = [];
  readonly #layerOf = new Map<string, number>();

  constructor(few: boolean) {
    this.few = few;
  }

  /** A name for the value, whose SQL may use the row's columns and earlier names. */
  name(sql: string): string {
    const name = `${HIDDEN}stage_${this.#layerOf.size}`;
    const used = sql.match(NAME) ?? [];
    const layer = (used as string[]).reduce((last, other) => Math.max(last, this.#layerOf.get(other) ?? -1), -1) + 1;
    (this.#layers[layer] ??= []).push(`${sql} AS ${name}`);
    this.#layerOf.set(name, layer);
    return name;
  }

  /** The query's rows, with all the named values beside their own columns. */
  over(query: string): string {
    return this.#layers.reduce((rows, layer) => `SELECT *, ${layer.join(", ")} FROM (${rows})`, query);
  }
}
