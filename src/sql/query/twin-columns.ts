import { columnReferences } from "../../engine/syntax/column-references.js";
import { foldCase } from "../../util/sql-lexer.js";
import { sqlNames } from "../../engine/sql/sql-text.js";
import { cannotTell, refuseTwinKeys, type StandIn } from "../../engine/expression/stand-ins.js";
import type { SyntaxTree } from "../../engine/syntax/syntax-tree.js";
import { findField, walkFields } from "../../model/types/schema.js";
import { quoteName } from "../../util/sql-fragment.js";
import type { Schema } from "../../model/types/types.js";
import { partsOf } from "./query-tree.js";
import type { OpenTable, OpenTables } from "./references.js";

/** The parts of a query that name columns outside any expression. */
const NAME_LISTS = [
  "using_columns",
  "exclude_list",
  "qualified_exclude_list",
  "replace_list",
  "rename_list",
  "groups",
  "pivots",
];

/** Makes each name in a query reach its own column, where a table has columns that differ only in case. */
export function spellTwins(tree: SyntaxTree, tables: OpenTables, standIns: readonly StandIn[]): void {
  if (standIns.length === 0) return;
  refuseTwinKeys(tree, standIns);
  // Names that have another meaning somewhere in the query, so that they are ambiguous without a table's alias.
  const aliases = new Set<string>();
  for (const part of partsOf(tree.root)) {
    for (const name of [part.alias ?? "", ...(part.column_name_alias ?? [])]) aliases.add(foldCase(name));
    const listed = JSON.stringify(NAME_LISTS.map((key) => (part as Record<string, unknown>)[key]));
    for (const { name } of standIns) if (listed.includes(JSON.stringify(name))) throw cannotTell(name);
  }
  const contested = new Set(aliases);
  for (const { input } of tables.values()) {
    for (const { field } of walkFields(input.columns)) {
      const isTwin = standIns.some(
        ({ name, siblings }) => foldCase(name) === foldCase(field.name) && siblings.includes(field),
      );
      if (!isTwin) contested.add(foldCase(field.name));
    }
  }

  const schemas = new Set(Array.from(tables.values(), ({ input }) => input.columns));
  const isColumn = ({ siblings }: StandIn): boolean => schemas.has(siblings);
  // These match columns by name without spelling them, so `A` from elsewhere would be matched with `a`.
  if ([...partsOf(tree.root)].some((part) => part.setop_type === "UNION_BY_NAME" || part.ref_type === "NATURAL")) {
    const twin = standIns.find((it) => isColumn(it) && contested.has(foldCase(it.name)));
    if (twin) throw cannotTell(twin.name);
  }
  const anywhere = (name: string): string => {
    const alike = standIns.filter((twin) => foldCase(twin.name) === foldCase(name));
    const spellings = new Set(alike.map(({ siblings }) => spelling(siblings, name)));
    if ([...spellings].every((spelled) => spelled === quoteName(name))) return quoteName(name);
    const [spelled] = spellings;
    // Other fields may have the same stand-in, but a member of a struct is not found in the place of a column.
    const isShared = standIns.some(
      (twin) =>
        quoteName(twin.standIn) === spelled &&
        foldCase(twin.name) !== foldCase(name) &&
        (isColumn(twin) || !alike.every(isColumn)),
    );
    if (spellings.size > 1 || isShared || contested.has(foldCase(name))) throw cannotTell(name);
    return spelled!;
  };
  for (const reference of columnReferences(tree.root)) {
    const { names } = reference;
    if (!names.some((name) => standIns.some((twin) => foldCase(twin.name) === foldCase(name)))) continue;
    const spelled = wholePath(names, tables, aliases) ?? names.map(anywhere);
    if (spelled.some((name, index) => name !== quoteName(names[index]!)))
      tree.rename(reference, spelled.length, spelled.join("."));
  }
}

function spelling(siblings: Schema, name: string): string {
  return sqlNames(siblings)[siblings.indexOf(findField(siblings, name)!)]!;
}

/** The spelling of `table.column.member` or `column.member`, if only one table can be meant. */
function wholePath(names: readonly string[], tables: OpenTables, aliases: ReadonlySet<string>): string[] | undefined {
  const first = foldCase(names[0]!);
  const hasStruct = ({ input }: OpenTable): boolean =>
    !aliases.has(first) && input.columns.some(({ name, type }) => foldCase(name) === first && type.kind === "struct");
  const named = [...tables.values()].filter(({ alias }) => foldCase(alias) === first);
  const owners = named.length > 0 ? named : [...tables.values()].filter(hasStruct);
  if (new Set(owners.map(({ input }) => input.columns)).size !== 1) return undefined;
  const spelled = named.length > 0 ? [quoteName(names[0]!)] : [];
  let siblings = owners[0]!.input.columns;
  for (const name of names.slice(spelled.length)) {
    const field = findField(siblings, name);
    if (!field) break;
    spelled.push(spelling(siblings, name));
    siblings = field.type.kind === "struct" ? field.type.fields : [];
  }
  return spelled.length > 1 ? spelled : undefined;
}
