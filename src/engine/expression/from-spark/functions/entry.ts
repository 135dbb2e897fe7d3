import type { Type } from "../../../../model/types/types.js";
import { asSparkSees } from "../core/casts.js";
import { expect } from "../core/coercion.js";
import { asTerm, once, term, unlessNull, wrongType, type Argument, type Operand, type Term } from "../core/term.js";

/** The arguments of a call. The count is checked first, so only the optional ones can be missing. */
export type Terms = readonly [Term, Term, Term, ...Term[]];

export interface Entry {
  readonly least: number;
  readonly most: number;
  translate(args: readonly Argument[], name: string): Operand;
}

/** Each key is one name, or several with spaces between them. */
export type Entries = Readonly<Record<string, Entry>>;

export const termsOf = (args: readonly Argument[]): Terms =>
  args.map((it) => asSparkSees(asTerm(it))) as unknown as Terms;

/** A function that takes neither intervals nor lambdas. */
export function entry(least: number, most: number, translate: (terms: Terms, name: string) => Operand): Entry {
  return { least, most, translate: (args, name) => translate(termsOf(args), name) };
}

/** A function with fixed types. `defaults` are SQL for its last parameters. `sql` may use each value many times. */
export function typed(
  parameters: readonly Type[],
  result: Type,
  sql: (...values: string[]) => string,
  defaults: readonly string[] = [],
): Entry {
  const least = parameters.length - defaults.length;
  return entry(least, parameters.length, (terms, name) => {
    const values = terms.map((value, index) => expect(value, parameters[index]!, name).sql);
    return term(once([...values, ...defaults.slice(values.length - least)], sql), result);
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

/** The same function, refusing the types that Spark treats in another way. */
export function except(kinds: readonly Type["kind"][], inner: Entry): Entry {
  return entry(inner.least, inner.most, (terms, name) => {
    const other = terms.find(({ type }) => kinds.includes(type.kind));
    return other ? wrongType(name, other.type) : inner.translate(terms, name);
  });
}

export function elementOf({ type }: Term, owner: string): Type {
  return type.kind === "list" ? type.element.type : wrongType(owner, type);
}

export function byName<T>(...tables: Readonly<Record<string, T>>[]): ReadonlyMap<string, T> {
  return new Map(
    tables.flatMap((table) =>
      Object.entries(table).flatMap(([names, value]) => names.split(" ").map((name) => [name, value] as const)),
    ),
  );
}
