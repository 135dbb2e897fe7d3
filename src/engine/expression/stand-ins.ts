// DuckDB cannot tell `a` from `A`, so the later of two such fields goes by a stand-in name in SQL (see `sqlNames`).
// A user never writes or sees a stand-in: it is put into their SQL, and taken out of what comes back.
import { memoizeWeakly } from "../../util/collections.js";
import { InputError, quoted } from "../../util/errors.js";
import { childrenOf, mapChildren, type Field, type Schema, type Type } from "../../model/types/types.js";
import { foldCase, unquote } from "../../util/sql-lexer.js";
import type { Session } from "../duckdb/engine.js";
import { sqlNames } from "../sql/sql-text.js";
import type { SyntaxTree } from "../syntax/syntax-tree.js";

/** A field that has another name in SQL. */
export interface StandIn {
  readonly name: string;
  /** Without quotes. */
  readonly standIn: string;
  readonly siblings: Schema;
}

/** The stand-ins of these columns, and of their members at any depth. */
export const standInsOf: (siblings: Schema) => readonly StandIn[] = memoizeWeakly((siblings: Schema) =>
  siblings.flatMap(({ name, type }, index) => {
    const standIn = unquote(sqlNames(siblings)[index]!);
    return [...(standIn === name ? [] : [{ name, standIn, siblings }]), ...standInsOf(childrenOf(type))];
  }),
);

/** Replaces the stand-ins in a message, or in the name of a computed column, with the fields' own names. */
export function withOwnNames(text: string, standIns: readonly StandIn[]): string {
  if (standIns.length === 0) return text;
  return text.replace(/\w+/g, (word) => standIns.find(({ standIn }) => standIn === word)?.name ?? word);
}

/** The field that a name stands in for. Fields of different structs can have the same stand-in. */
export function ownerOf(standIn: string, beside: readonly Field[], standIns: readonly StandIn[]): StandIn | undefined {
  const all = standIns.filter((twin) => twin.standIn === standIn);
  const likely = all.filter((twin) => beside.some(({ name }) => foldCase(name) === foldCase(twin.name)));
  const candidates = likely.length > 0 ? likely : all;
  const names = [...new Set(candidates.map(({ name }) => quoted(name)))];
  if (names.length > 1) throw new InputError(`A column could be ${names.join(" or ")}. Give each an alias.`);
  return candidates[0];
}

/** A type as DuckDB describes it, with each member under its own name. `column` is for errors. */
export function withOwnMembers(type: Type, column: string, standIns: readonly StandIn[]): Type {
  const inner = mapChildren(type, (child) => ({ ...child, type: withOwnMembers(child.type, column, standIns) }));
  if (inner.kind !== "struct") return inner;
  const fields = inner.fields.map((field, index) => {
    // The members of a tuple such as `(1, 2)` have no names, and DuckDB casts them by position.
    const name = ownerOf(field.name, inner.fields, standIns)?.name ?? (field.name || `_${index + 1}`);
    return { ...field, name, physicalName: name };
  });
  // DuckDB casts any other struct by name, and would give null for a member that it did not find.
  const lost = inner.fields.findIndex(({ name }, index) => name !== "" && name !== unquote(sqlNames(fields)[index]!));
  if (lost >= 0)
    throw new InputError(
      `Column ${quoted(column)} cannot have a member called ${quoted(fields[lost]!.name)}. Rename it.`,
      { column },
    );
  return { kind: "struct", fields };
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

/** A part of DuckDB's plan of a query. */
interface PlanNode {
  readonly qname?: { readonly path: readonly string[] };
  readonly return_type?: unknown;
  readonly children?: readonly PlanNode[];
}

/** The casts and functions that can write the names of a struct's members into their result. */
const SPELLS_NAMES = /^(?:__cast|struct_keys|(?:row_|array_)?to_json|json_(?:quote|array|object))$/;

/** Refuses `to_json(s)` and the like, where the result would hold a stand-in in the place of a member's name. */
export async function refuseStandInsAsText(
  session: Session,
  query: string,
  standIns: readonly StandIn[],
): Promise<void> {
  if (standIns.length === 0) return;
  const [row] = await session.json("SELECT json_serialize_plan(CAST($1 AS VARCHAR), optimize := false) AS plan", query);
  JSON.parse(row!.plan as string, (_, node: PlanNode | null) => {
    if (!SPELLS_NAMES.test(node?.qname?.path.at(-1) ?? "")) return node;
    const given = JSON.stringify(node!.children?.map((child) => child.return_type) ?? []);
    const twin = standIns.find(({ standIn }) => given.includes(`"${standIn}"`));
    const result = JSON.stringify(node!.return_type);
    // A cast to another struct only moves the members. DuckDB describes a variant as a struct too.
    if (!twin || (result.includes('"STRUCT"') && !result.includes('"VARIANT"'))) return node;
    throw new InputError(
      `A value with names that differ only in case, such as ${quoted(twin.name)}, cannot be made text or JSON in SQL.`,
    );
  });
}

export function cannotTell(name: string): InputError {
  return new InputError(
    `Here ${quoted(name)} cannot be told from a name that differs only in case. Write its whole path, with dots.`,
  );
}
