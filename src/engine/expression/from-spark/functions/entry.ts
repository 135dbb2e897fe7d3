import type { Type } from "../../../../model/types/types.js";
import { asSparkSees } from "../core/casts.js";
import { expect } from "../core/coercion.js";
import { asTerm, once, term, unlessNull, refuseTypes, type Argument, type Operand, type Term } from "../core/term.js";

/** The arguments of a call. Their number is checked before a translation runs, so only optional ones can be missing. */
export type Terms = readonly [Term, Term, Term, ...Term[]];

export interface Entry {
  readonly minArgs: number;
  readonly maxArgs: number;
  translate(args: readonly Argument[], name: string): Operand;
}

/** Each key is one name, or several with spaces between them. */
export type Entries = Readonly<Record<string, Entry>>;

export const termsOf = (args: readonly Argument[]): Terms =>
  args.map((it) => asSparkSees(asTerm(it))) as unknown as Terms;

/** A function that takes neither intervals nor lambdas. */
export function entry(minArgs: number, maxArgs: number, translate: (terms: Terms, name: string) => Operand): Entry {
  return { minArgs, maxArgs, translate: (args, name) => translate(termsOf(args), name) };
}

/** A function with fixed types. `defaults` are SQL for its last parameters. `sql` may use each value many times. */
export function typed(
  parameters: readonly Type[],
  result: Type,
  sql: (...values: string[]) => string,
  defaults: readonly string[] = [],
): Entry {
  const minArgs = parameters.length - defaults.length;
  return entry(minArgs, parameters.length, (terms, name) => {
    const values = terms.map((value, index) => expect(value, parameters[index]!, name).sql);
    return term(once([...values, ...defaults.slice(values.length - minArgs)], sql), result);
  });
}

/** As `typed`, and null if any argument is. */
export function strict(
  parameters: readonly Type[],
  result: Type,
  sql: (...values: string[]) => string,
  defaults: readonly string[] = [],
): Entry {
  return typed(parameters, result, (...values) => unlessNull(values, sql(...values)), defaults);
}

/** Wraps a function so that it refuses arguments of these kinds, for which Spark's function has another meaning. */
export function except(kinds: readonly Type["kind"][], inner: Entry): Entry {
  return entry(inner.minArgs, inner.maxArgs, (terms, name) => {
    const other = terms.find(({ type }) => kinds.includes(type.kind));
    return other ? refuseTypes(name, other.type) : inner.translate(terms, name);
  });
}

export function elementOf({ type }: Term, owner: string): Type {
  return type.kind === "list" ? type.element.type : refuseTypes(owner, type);
}

export function byName<T>(...tables: Readonly<Record<string, T>>[]): ReadonlyMap<string, T> {
  return new Map(
    tables.flatMap((table) =>
      Object.entries(table).flatMap(([names, value]) => names.split(" ").map((name) => [name, value] as const)),
    ),
  );
}
