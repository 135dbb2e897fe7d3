// Reads from an optimized plan what it needs of each table. DuckDB has already moved each filter as far down as it can
// go, and dropped what is not used, so this only follows columns upwards. An operator that it does not understand is
// taken to need every row and column below it.
import { readJoin } from "./joins.js";
import {
  evaluate,
  indirect,
  lineageOf,
  mapped,
  markRead,
  NOT_UNDERSTOOD,
  referencesOf,
  type Column,
  type Relation,
} from "./lineage.js";
import { standInName, type BoundExpression, type BoundValue, type Operator } from "./optimized-plan.js";
import { computedColumn, type Extreme, type Source, type StandIn, type TableScan } from "./sources.js";
import { columnTerm, constantTerm, termOf, UNKNOWN, type Term } from "./terms.js";

/** A stand-in that is not among the scans is not read at all. One in a WITH query may be there several times. */
export function tableScans(plan: Operator, standIns: ReadonlyMap<string, StandIn>): TableScan[] {
  const scans: TableScan[] = [];
  const withQueries = new Map<number | undefined, Relation>();

  function read(operator: Operator): Relation {
    const name = standInName(operator);
    if (typeof name === "string" && standIns.has(name)) {
      const scan: TableScan = { kind: "table", name, conditions: [], joins: [], tested: new Set(), used: new Set() };
      scans.push(scan);
      return readScan(operator, scan, standIns.get(name)!);
    }
    const { type, children = [] } = operator;
    if (type === "LOGICAL_MATERIALIZED_CTE") {
      const query = read(children[0]!);
      markRead(query.columns);
      withQueries.set(operator.table_index, query);
      const { columns } = read(children[1]!);
      return { columns };
    }
    if (type === "LOGICAL_CTE_REF") return readAgain(operator, withQueries.get(operator.cte_index));
    const inputs = children.map(read);
    const relation = readOperator(operator, inputs);
    if (!relation) for (const { columns } of inputs) markRead(columns);
    return relation ?? { columns: undefined };
  }

  markRead(read(plan).columns);
  return scans;
}

function readScan({ column_indexes: indexes = [] }: Operator, scan: TableScan, { columns, stored }: StandIn): Relation {
  const isStored = new Set(stored);
  const column = ({ index }: { index: number }): Column => {
    const field = columns[index - 1];
    if (!field) return NOT_UNDERSTOOD;
    const term = { ...columnTerm(columns, field), ...(!isStored.has(field) && { field: undefined }) };
    return { origins: [{ source: scan, term }], row: scan, isDirect: true, needs: [[scan, field]] };
  };
  return { columns: indexes.map(column), whole: scan };
}

/** Each use of a WITH query takes its own rows from it, and cannot decide for the others. */
function readAgain({ chunk_types: types = [] }: Operator, query: Relation | undefined): Relation {
  if (query?.columns?.length !== types.length) return { columns: types.map(() => NOT_UNDERSTOOD) };
  const rows = new Map(query.columns.map(({ row }) => [row, row && {}]));
  return { columns: query.columns.map((column) => ({ ...column, row: rows.get(column.row), isDirect: false })) };
}

function readOperator(operator: Operator, inputs: readonly Relation[]): Relation | undefined {
  const { expressions = [] } = operator;
  const input = inputs[0]!;
  switch (operator.type) {
    case "LOGICAL_PROJECTION":
      if (operator.children![0]!.type === "LOGICAL_DUMMY_SCAN") return constantRows([expressions]);
      return { columns: expressions.map((expression) => project(expression, input)), whole: input.whole };
    case "LOGICAL_FILTER": {
      const isWhole = expressions.map((expression) => addCondition(expression, input)).every(Boolean);
      return { columns: mapped(input, operator.projection_map), whole: isWhole ? input.whole : undefined };
    }
    case "LOGICAL_LIMIT":
      return readLimit(operator, input);
    case "LOGICAL_DISTINCT":
    case "LOGICAL_TOP_N":
      markRead(input.columns);
      return { columns: indirect(input.columns) };
    case "LOGICAL_AGGREGATE_AND_GROUP_BY":
      return readAggregate(operator, input);
    case "LOGICAL_COMPARISON_JOIN":
    case "LOGICAL_CROSS_PRODUCT":
      return readJoin(operator, input, inputs[1]!);
    case "LOGICAL_UNION":
      return operator.setop_all ? readUnion(inputs) : undefined;
    case "LOGICAL_CHUNK_GET":
      return operator.collection?.values.length === 1
        ? constants(operator.collection.values[0]!.map((value) => [constantTerm(value)]))
        : undefined;
    case "LOGICAL_EXPRESSION_GET":
      if (operator.children![0]!.type !== "LOGICAL_DUMMY_SCAN") return undefined;
      return constantRows(expressions as unknown as BoundExpression[][]);
    case "LOGICAL_UNNEST":
      return readUnnest(operator);
    default:
      return undefined;
  }
}

function project(expression: BoundExpression, input: Relation): Column {
  const column = evaluate(expression, input);
  // This is how DuckDB checks that a subquery gave only one row.
  const isCheck = expression.case_checks?.every(({ then_expr: then }) => then.qname?.path.at(-1) === "error");
  return isCheck ? { ...evaluate(expression.else_expr!, input), isDirect: false } : column;
}

/** Whether the filter's condition became one of a source. */
function addCondition(expression: BoundExpression, input: Relation): boolean {
  const column = lineageOf(expression, input);
  markRead([column], column.isDirect ? "tested" : "used");
  if (column.isDirect) for (const { source, term } of column.origins) source.conditions.push(term);
  return column.isDirect === true;
}

function readLimit(
  { limit_val: limit, offset_val: offset }: Operator,
  { columns, whole }: Relation,
): Relation | undefined {
  if (limit?.type !== "CONSTANT_VALUE" || (offset?.type !== "CONSTANT_VALUE" && offset?.type !== "UNSET"))
    return undefined;
  if (whole?.kind === "table")
    whole.purpose = { kind: "limit", rows: limit.constant_integer + offset.constant_integer };
  return { columns: indirect(columns) };
}

function readAggregate(operator: Operator, input: Relation): Relation {
  const { groups = [], expressions = [], grouping_functions: groupings = [] } = operator;
  const { whole } = input;
  markRead(referencesOf(expressions, input));
  const keys = groups.map((group) => evaluate(group, input));
  const nameOf = ({ qname, filter }: BoundExpression): string => (filter ? "" : (qname?.path.at(-1) ?? ""));
  // These aggregates give one of their values, so each has a row of its own.
  const picked = expressions.map((aggregate): Column => {
    const isPick = /^(?:min|max|first)$/.test(nameOf(aggregate)) && aggregate.children?.length === 1;
    const column = isPick ? evaluate(aggregate.children[0]!, input) : NOT_UNDERSTOOD;
    return { ...column, row: column.row && {} };
  });
  const extremes = expressions.flatMap((aggregate, index): Extreme[] => {
    const [op, origin] = [nameOf(aggregate), picked[index]!.origins[0]];
    return origin && (op === "min" || op === "max") ? [{ op, term: origin.term }] : [];
  });
  if (whole?.kind === "table" && expressions.every((aggregate) => nameOf(aggregate) === "count_star"))
    whole.purpose = { kind: "count" };
  else if (whole && groups.length === 0 && extremes.length === expressions.length) {
    if (whole.kind === "table") whole.purpose = { kind: "extremes", extremes };
    const terms = extremes.map(({ term }) => term);
    return computed({ kind: "summary", of: whole, extremes, conditions: [] }, terms);
  }
  // A key is null in the rows of a grouping set that lacks it.
  return { columns: [...indirect([...keys, ...picked], true)!, ...groupings.map(() => NOT_UNDERSTOOD)] };
}

function readUnion(inputs: readonly Relation[]): Relation | undefined {
  const branches = inputs.map(({ columns }) => columns ?? []);
  if (inputs.some(({ columns }) => columns?.length !== branches[0]!.length)) return undefined;
  branches.forEach((columns) => markRead(columns));
  const columns = branches[0]!.map((_, index): Column => {
    const parts = branches.map((branch) => branch[index]!);
    if (!parts.every(({ isDirect }) => isDirect)) return NOT_UNDERSTOOD;
    return { origins: parts.flatMap(({ origins }) => origins), row: {}, isDirect: true };
  });
  return { columns };
}

/** The items of a constant list, which is how a long `IN (...)` reaches DuckDB. */
function readUnnest({ children = [], expressions = [] }: Operator): Relation | undefined {
  const list = expressions.length === 1 ? expressions[0]!.child?.value : undefined;
  const items = (list?.value as { children?: BoundValue[] } | undefined)?.children;
  if (children[0]?.type !== "LOGICAL_DUMMY_SCAN" || !items) return undefined;
  const rows = constants(items.map((item) => [constantTerm(item, list!.type?.type_info?.child_type)]));
  return rows && { columns: [NOT_UNDERSTOOD, ...rows.columns!] };
}

function constantRows(rows: readonly (readonly BoundExpression[])[]): Relation | undefined {
  return constants(rows.map((row) => row.map((cell) => termOf(cell, () => UNKNOWN))));
}

function constants(rows: readonly (readonly Term[])[]): Relation | undefined {
  return rows[0] && computed({ kind: "constants", rows, conditions: [] }, rows[0]);
}

function computed(source: Source, terms: readonly Term[]): Relation {
  const columns = terms.map((term, index) => ({
    origins: [{ source, term: computedColumn(index, term) }],
    row: source,
    isDirect: true,
  }));
  return { columns, whole: source };
}
