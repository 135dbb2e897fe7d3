import type { Engine, Session } from "../../engine/duckdb/engine.js";
import { forOutput } from "../../engine/sql/reshape.js";
import { cast, sqlType } from "../../engine/sql/sql-text.js";
import { newField } from "../../model/schema/schema-spec.js";
import { isFloating, type Type } from "../../model/types/types.js";
import type { Datum } from "../../model/types/values.js";
import { refuse, sparkLiteral } from "./text.js";
import { convert } from "./casts.js";
import type { Typed } from "./typed.js";

/** An expression that reads no row, in DuckDB's SQL. It is evaluated locally, and Spark gets only its value. */
export interface LocalTerm {
  readonly local: string;
}

/** A translated expression. */
export type Term = Typed | LocalTerm;

/** Whether a term is still to be worked out locally. */
export function isConstant(term: Term): term is LocalTerm {
  return "local" in term;
}

/**
 * DuckDB's SQL for a term, for finding types. It is a subquery, because a plain NULL would be folded away without a
 * type.
 */
export function standIn(term: Term): string {
  return isConstant(term) ? term.local : `(SELECT ${term.type.kind === "void" ? "NULL" : cast("NULL", term.type)})`;
}

/** For each engine, the scalar functions that are not volatile. */
const nonVolatileFunctions = new WeakMap<Engine, ReadonlySet<string>>();

/** Asks DuckDB for every type and every constant, so that none of Spark's own rules for them ever applies. */
export class Terms {
  readonly session: Session;
  readonly #types = new Map<string, Type>();

  constructor(session: Session) {
    this.session = session;
  }

  /** The type of an expression in DuckDB's SQL. */
  async typeOf(local: string): Promise<Type> {
    const type = this.#types.get(local) ?? (await this.session.describe(`SELECT ${local}`, { kind: "long" }))[0]!.type;
    this.#types.set(local, type);
    return type;
  }

  /** The value of a constant, in a type that it can be cast to. */
  async valueOf({ local }: LocalTerm, type: Type): Promise<Datum> {
    return (await this.session.rows(`SELECT ${forOutput(cast(local, type), type)}`, [type]))[0]![0] as Datum;
  }

  /** Whether a constant is a span of time, for which tables have no type. */
  async isInterval(term: Term): Promise<boolean> {
    if (!isConstant(term)) return false;
    return (await this.valueOf({ local: `typeof(${term.local})` }, { kind: "string" })) === "INTERVAL";
  }

  /** Whether a function of constants is a constant: it is no aggregate, and not like `random()`. */
  async isNonVolatile(name: string): Promise<boolean> {
    const condition = "function_type = 'scalar' AND stability <> 'VOLATILE'";
    const query = `SELECT function_name AS name FROM duckdb_functions() GROUP BY ALL HAVING bool_and(${condition})`;
    const { engine } = this.session;
    if (!nonVolatileFunctions.has(engine))
      nonVolatileFunctions.set(engine, new Set((await this.session.json(query)).map((row) => row.name as string)));
    return nonVolatileFunctions.get(engine)!.has(name);
  }

  /** A term in its own type. */
  async typed(term: Term): Promise<Typed> {
    return isConstant(term) ? (await this.as([term], await this.typeOf(term.local)))[0]! : term;
  }

  /** Terms as DuckDB would cast them to a type. A list of constants costs one query. */
  async as(terms: readonly Term[], type: Type): Promise<Typed[]> {
    const constants = terms.filter(isConstant).map(({ local }) => cast(local, type));
    const list: Type = { kind: "list", element: newField("element", type) };
    const values = constants.length > 0 ? await this.valueOf({ local: `[${constants.join(", ")}]` }, list) : [];
    let next = 0;
    return terms.map((term) => ({
      type,
      sql: isConstant(term) ? sparkLiteral(type, (values as Datum[])[next++] as Datum) : convert(term, type),
    }));
  }

  /** Terms in the one type in which DuckDB would mix them. */
  async unified(terms: readonly Term[]): Promise<Typed[]> {
    const types = new Set(terms.map((term) => (isConstant(term) ? "" : sqlType(term.type))));
    if (types.size === 1 && !types.has("")) return terms as Typed[];
    const type = await this.typeOf(`coalesce(${[...new Set(terms.map(standIn))].join(", ")})`).catch(() =>
      refuse(`Mixing ${[...types].map((name) => name || "a constant").join(" with ")}`, "Cast them to one type."),
    );
    return this.as(terms, type);
  }

  /**
   * As `unified`, for a comparison. DuckDB drops decimal places to unify wide decimals, but keeps them all to compare
   * them.
   */
  async compared(terms: readonly Term[]): Promise<Typed[]> {
    const unified = await this.unified(terms);
    const { type } = unified[0]!;
    if (type.kind !== "decimal" || type.precision < 38) return unified;
    const names = `list_distinct([${terms.map((term) => `typeof(${standIn(term)})`).join(", ")}])`;
    const text = (await this.valueOf({ local: names }, { kind: "string" })) as string;
    const scale = Math.max(...Array.from(text.matchAll(/,(\d+)\)/g), ([, places]) => Number(places)));
    return scale > type.scale ? this.as(terms, { ...type, scale }) : unified;
  }

  /** Spark's SQL for a term as a condition. */
  async condition(term: Term): Promise<string> {
    return (await this.as([term], { kind: "boolean" }))[0]!.sql;
  }
}

/**
 * Prepares a value for comparison. Spark skips files by bounds, which exclude NaN and which it misreads for a uuid.
 * Wrapping such a column in an expression prevents that. Adding 0 also makes -0.0 the same as 0.0.
 */
export function comparable({ sql, type }: Typed): string {
  if (isFloating(type)) return `(${sql} + 0Y)`;
  return type.kind === "uuid" ? `concat(${sql}, '')` : sql;
}
