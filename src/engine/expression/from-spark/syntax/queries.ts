import { InputError, quoted } from "../../../../util/errors.js";
import { parseItem } from "./aliases.js";
import { parseGroupBy } from "./group-by.js";
import type { Reader } from "./reader.js";
import { aliased, parseFrom, parseTable, parseValues } from "./relations.js";
import type { NamedQuery, Query, Relation, Select, Window } from "./tree.js";
import { parseSortKeys, parseWindow } from "./windows.js";

type Body = Query["body"];

export function parseQuery(reader: Reader): Query {
  const outer = reader.named;
  reader.refuse("WITH RECURSIVE");
  const named = reader.accept("WITH") ? reader.list(() => parseNamed(reader, outer.length)) : [];
  const body = parseSetOperations(reader, ["UNION", "EXCEPT", "MINUS"], () =>
    parseSetOperations(reader, ["INTERSECT"], () => parsePrimary(reader)),
  );
  const orderBy = reader.accept("ORDER", "BY") ? parseSortKeys(reader) : [];
  // These say how rows are spread over a cluster, and order them only within each part.
  reader.refuse("SORT BY", "CLUSTER BY", "DISTRIBUTE BY", "|>");
  const limit = reader.accept("LIMIT") && !reader.accept("ALL") ? reader.expression() : undefined;
  const offset = reader.accept("OFFSET") ? reader.expression() : undefined;
  reader.named = outer;
  return { with: named, body, orderBy, limit, offset };
}

/** `inherited` counts the queries that outer `WITH` clauses have named. */
function parseNamed(reader: Reader, inherited: number): NamedQuery {
  const name = reader.identifier();
  if (reader.named.slice(inherited).some(({ alias }) => alias.name.toLowerCase() === name.toLowerCase()))
    throw new InputError(`WITH names ${quoted(name)} twice.`);
  const columns = reader.sees("(") && !reader.seesSubquery() ? reader.identifiers() : [];
  reader.accept("AS");
  const named = { alias: { name, columns }, query: reader.parenthesized(() => reader.query()) };
  reader.named = [...reader.named, named];
  return named;
}

const queryOf = (body: Body): Query => (body.kind === "nested" ? body.query : { with: [], body, orderBy: [] });

/** A run of one operator is one level of the tree. */
function parseSetOperations(reader: Reader, words: string[], operand: () => Body): Body {
  const parseOperator = (): string | undefined => {
    const word = reader.oneOf(...words);
    return word && (word === "MINUS" ? "EXCEPT" : word) + (reader.oneOf("ALL", "DISTINCT") === "ALL" ? " ALL" : "");
  };
  const first = operand();
  let following = parseOperator();
  return reader.chain(first, (left) => {
    const operator = following;
    if (!operator) return undefined;
    const operands = [queryOf(left)];
    for (; following === operator; following = parseOperator()) operands.push(queryOf(operand()));
    return { kind: "set", operator, operands };
  });
}

function parsePrimary(reader: Reader): Body {
  const { at } = reader;
  const all = (from: Relation): Select => ({
    kind: "select",
    items: [{ value: { kind: "star", qualifier: [], except: [], at }, names: [] }],
    from,
  });
  if (reader.sees("(")) return { kind: "nested", query: reader.parenthesized(() => reader.query()) };
  if (reader.accept("VALUES")) return all(aliased(reader, parseValues(reader)));
  if (reader.accept("TABLE")) return all(parseTable(reader));
  const leading = reader.accept("FROM") ? parseFrom(reader) : undefined;
  return leading && !reader.sees("SELECT") ? all(leading) : parseSelect(reader, leading);
}

function parseSelect(reader: Reader, leading: Relation | undefined): Select {
  reader.expect("SELECT");
  // A hint is advice on how to run the query.
  while (reader.peek()?.kind === "hint") reader.next++;
  const distinct = reader.oneOf("DISTINCT", "ALL") === "DISTINCT";
  const items = reader.list(() => parseItem(reader));
  const from = leading ?? (reader.accept("FROM") ? parseFrom(reader) : undefined);
  const where = reader.accept("WHERE") ? reader.expression() : undefined;
  const groupBy = reader.accept("GROUP", "BY") ? parseGroupBy(reader) : undefined;
  const having = reader.accept("HAVING") ? reader.expression() : undefined;
  const parseNamedWindow = (): [string, Window | string] => {
    const name = reader.identifier().toLowerCase();
    reader.expect("AS");
    return [name, parseWindow(reader)];
  };
  const windows = new Map(reader.accept("WINDOW") ? reader.list(parseNamedWindow) : []);
  reader.refuse("QUALIFY");
  return { kind: "select", distinct, items, from, where, groupBy, having, windows };
}
