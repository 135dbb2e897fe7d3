// DuckDB cannot tell `a` from `A`, so the later of two such fields goes by a stand-in name in SQL (see `sqlNames`).
// A user never writes or sees a stand-in: it is put into their SQL, and taken out of what comes back.
import { InputError, quoted } from "../../util/errors.js";
import { childrenOf, type Schema } from "../../model/types/types.js";
import { unquote } from "../../util/sql-lexer.js";
import { sqlNames } from "../sql/sql-text.js";
import type { SyntaxTree } from "../syntax/syntax-tree.js";

/** A field that has another name in SQL. */
export interface StandIn {
  readonly name: string;
  /** Without quotes. */
  readonly standIn: string;
  readonly siblings: Schema;
}

const cache = new WeakMap<Schema, readonly StandIn[]>();

/** The stand-ins of these columns, and of their members at any depth. */
export function standInsOf(siblings: Schema): readonly StandIn[] {
  let found = cache.get(siblings);
  if (!found) {
    found = siblings.flatMap(({ name, type }, index) => {
      const standIn = unquote(sqlNames(siblings)[index]!);
      return [...(standIn === name ? [] : [{ name, standIn, siblings }]), ...standInsOf(childrenOf(type))];
    });
    cache.set(siblings, found);
  }
  return found;
}

/** Replaces the stand-ins in a message, or in the name of a computed column, with the fields' own names. */
export function withOwnNames(text: string, standIns: readonly StandIn[]): string {
  if (standIns.length === 0) return text;
  return text.replace(/\w+/g, (word) => standIns.find(({ standIn }) => standIn === word)?.name ?? word);
}

const EXTRACTS = /^(?:array|struct|list)_extract$/i;

/** Refuses `s['A']` and the like, where DuckDB would take the member `a`. */
export function refuseTwinKeys(tree: SyntaxTree, standIns: readonly StandIn[]): void {
  if (standIns.length === 0) return;
  for (const node of tree.nodes()) {
    if (!EXTRACTS.test(node.function_name ?? node.type)) continue;
    const key = node.children?.at(-1) ?? node.arguments?.at(-1)?.expression;
    const name = key?.class === "PARAMETER" ? tree.valueOf(key) : key?.literal?.text;
    if (typeof name === "string" && standIns.some((twin) => twin.name === name)) throw cannotTell(name);
  }
}

export function cannotTell(name: string): InputError {
  return new InputError(
    `Here ${quoted(name)} cannot be told from a name that differs only in case. Write its whole path, with dots.`,
  );
}
