// The FROM clause.
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { parseItem, parseTableAlias, seesTableAlias } from "./aliases.js";
import type { Reader } from "./reader.js";
import type { Expression, JoinType, Node, Relation, TableReference } from "./tree.js";

/** In Spark a comma binds as tightly as `JOIN` does. */
export function parseFrom(reader: Reader): Relation {
  reader.accept("LATERAL");
  return reader.chain(parsePrimary(reader), (source) => {
    if (reader.accept("LATERAL", "VIEW")) return parseView(reader, source);
    if (reader.accept("PIVOT"))
      return aliased(
        reader,
        reader.parenthesized(() => parsePivot(reader, source)),
      );
    if (reader.accept("UNPIVOT")) return aliased(reader, parseUnpivot(reader, source));
    return parseJoin(reader, source);
  });
}

function parseJoin(reader: Reader, left: Relation): Relation | undefined {
  const isComma = reader.accept(",");
  const isNatural = !isComma && reader.accept("NATURAL");
  const type = isComma ? "INNER" : parseJoinType(reader);
  if (!type) return isNatural ? reader.fail("JOIN") : undefined;
  const lateral = reader.accept("LATERAL");
  const join = { kind: "join", type, left, lateral, right: parsePrimary(reader) } as const;
  if (isComma || isNatural) return { ...join, using: isNatural ? "natural" : undefined };
  if (reader.accept("USING")) return { ...join, using: reader.identifiers() };
  return { ...join, on: reader.accept("ON") ? reader.expression() : undefined };
}

function parseJoinType(reader: Reader): JoinType | undefined {
  const first = reader.oneOf("INNER", "CROSS", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI");
  if (!first) return reader.accept("JOIN") ? "INNER" : undefined;
  const type = (first === "LEFT" ? reader.oneOf("SEMI", "ANTI") : undefined) ?? first;
  if (["LEFT", "RIGHT", "FULL"].includes(type)) reader.accept("OUTER");
  reader.expect("JOIN");
  return type === "CROSS" ? "INNER" : type;
}

function parsePrimary(reader: Reader): Relation {
  const source = parseSource(reader);
  reader.refuse("TABLESAMPLE", "WITH");
  return aliased(reader, source);
}

export function aliased(reader: Reader, source: Relation): Relation {
  const alias = parseTableAlias(reader);
  return alias ? { kind: "aliased", source, alias } : source;
}

function parseSource(reader: Reader): Relation {
  if (reader.seesSubquery()) return { kind: "derived", query: reader.parenthesized(() => reader.query()) };
  if (reader.sees("(")) return reader.deeper(() => reader.parenthesized(() => parseFrom(reader)));
  if (reader.accept("VALUES")) return parseValues(reader);
  const isCall = reader.word(1) === "(" && !reader.sees("TABLE_CHANGES");
  return isCall ? { kind: "function", call: parseFunction(reader) } : parseTable(reader);
}

export function parseValues(reader: Reader): Relation {
  const cellsOf = (row: Expression): readonly Expression[] =>
    row.kind === "call" && row.name === "struct" ? row.args : [row];
  return { kind: "values", rows: reader.list(() => cellsOf(reader.expression())) };
}

export function parseTable(reader: Reader): Relation {
  const first = reader.next;
  const parts = reader.peek()?.kind === "string" ? [reader.take("string")] : reader.path();
  const name = parts.length === 1 ? parts[0]!.toLowerCase() : undefined;
  const target = reader.named.findLast(({ alias }) => alias.name.toLowerCase() === name);
  if (target) return { kind: "named", target };
  if (name === "table_changes" && reader.sees("(")) reader.parenthesizedList(() => skipConstant(reader));
  const skipped = reader.sees("FOR") ? 1 : 0;
  if (
    /^(?:(?:SYSTEM_)?VERSION|TIMESTAMP|SYSTEM_TIME) AS OF$/.test(
      [0, 1, 2].map((index) => reader.word(skipped + index)).join(" "),
    )
  ) {
    reader.next += skipped + 3;
    skipConstant(reader);
  }
  const table: TableReference = { kind: "table", parts, span: [first, reader.next], hasAlias: seesTableAlias(reader) };
  reader.tables.push(table);
  return table;
}

function skipConstant(reader: Reader): void {
  const { kind } = reader.expression();
  if (kind !== "literal" && kind !== "typed") unsupported("a version or a time that is not a constant");
}

function parseFunction(reader: Reader): Node<"call"> {
  const { at } = reader;
  const name = reader.identifier().toLowerCase();
  const args = reader.parenthesized(() => (reader.sees(")") ? [] : reader.list(() => reader.expression())));
  return { kind: "call", name, args, at };
}

function parseView(reader: Reader, source: Relation): Relation {
  const outer = reader.accept("OUTER");
  const call = parseFunction(reader);
  const name = reader.sees("AS") ? "" : reader.identifier();
  const first = parseTableAlias(reader)?.name;
  const columns = first === undefined ? [] : [first];
  while (first !== undefined && reader.accept(",")) columns.push(reader.identifier());
  return { kind: "view", source, call, outer, alias: { name, columns } };
}

function parsePivot(reader: Reader, source: Relation): Relation {
  const aggregates = reader.list(() => parseItem(reader));
  reader.expect("FOR");
  if (reader.sees("(")) unsupported("PIVOT for several columns");
  const column: Expression = { at: reader.at, kind: "name", parts: reader.path() };
  reader.expect("IN");
  return {
    kind: "pivot",
    source,
    aggregates,
    column,
    values: reader.parenthesizedList(() => parseItem(reader)),
  };
}

function parseUnpivot(reader: Reader, source: Relation): Relation {
  const keepsNulls = reader.accept("INCLUDE", "NULLS");
  if (!keepsNulls) reader.accept("EXCLUDE", "NULLS");
  return reader.parenthesized(() => {
    if (reader.sees("(")) unsupported("UNPIVOT into several columns");
    const valueName = reader.identifier();
    reader.expect("FOR");
    const labelName = reader.identifier();
    reader.expect("IN");
    const columns = reader.parenthesizedList(() => parseItem(reader));
    return { kind: "unpivot", source, keepsNulls, valueName, labelName, columns };
  });
}
