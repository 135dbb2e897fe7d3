import type { DataFile } from "./data-file.js";
import type { PartitionField, PartitionSpec } from "./partitioning.js";
import { OPAQUE, type Predicate, type Test } from "./predicate.js";
import { statisticsOfConstant, truncateUpper, type ColumnStatistics } from "./statistics.js";
import { applyTransform } from "./transforms.js";
import { isFloating, type PrimitiveField, type PrimitiveType } from "../types/types.js";
import { compareValues, type Value } from "../types/values.js";

/** Some rows of one partition spec, as far as metadata describes them: a file, or all the files of a manifest. */
export interface RowSummary {
  readonly spec: PartitionSpec;
  partitionStatistics(index: number): ColumnStatistics;
  statistics(field: PrimitiveField): ColumnStatistics;
}

type Leaf = Extract<Predicate, { field: PrimitiveField }>;

/** False only when no row of the file can satisfy the predicate. */
export function fileMayMatch(predicate: Predicate, file: DataFile): boolean {
  // Decoded statistics are kept, because a range tests its column twice, and an OR of pairs alternates two columns.
  let asked: PrimitiveField | undefined;
  let answer: ColumnStatistics;
  let earlier: Map<PrimitiveField, ColumnStatistics> | undefined;
  return mayMatch(predicate, {
    spec: file.spec,
    partitionStatistics: (index) => statisticsOfConstant(file.partition[index] ?? null),
    statistics(field) {
      if (field === asked) return answer;
      if (asked) (earlier ??= new Map()).set(asked, answer);
      [asked, answer] = [field, earlier?.get(field) ?? file.statistics(field)];
      return answer;
    },
  });
}

/** False only when no row can satisfy the predicate. Partition values are tested first, as they need no decoding. */
export function mayMatch(predicate: Predicate, rows: RowSummary): boolean {
  switch (predicate.op) {
    case "and":
      return predicate.terms.every((term) => mayMatch(term, rows));
    case "or":
      return predicate.terms.some((term) => mayMatch(term, rows));
    case "opaque":
      return true;
    default: {
      for (const { index, test, type } of projections(predicate, rows.spec)) {
        if (!mayPass(test, type, rows.partitionStatistics(index))) return false;
      }
      // A column with an identity partition is read from the partition value, so the file's statistics do not apply.
      if (identityIndex(rows.spec, predicate.field.id) >= 0) return true;
      return mayPass(predicate, predicate.field.type, rows.statistics(predicate.field));
    }
  }
}

/** True only when every row of the file satisfies the predicate. */
export function fileMustMatch(predicate: Predicate, file: DataFile): boolean {
  switch (predicate.op) {
    case "and":
      return predicate.terms.every((term) => fileMustMatch(term, file));
    case "or":
      return predicate.terms.some((term) => fileMustMatch(term, file));
    case "opaque":
      return false;
    default: {
      const { field } = predicate;
      const index = identityIndex(file.spec, field.id);
      const statistics = index >= 0 ? statisticsOfConstant(file.partition[index] ?? null) : file.statistics(field);
      return mustPass(predicate, field.type, statistics);
    }
  }
}

export function identityIndex(spec: PartitionSpec, fieldId: number): number {
  return spec.fields.findIndex(({ sourceId, transform }) => sourceId === fieldId && transform.kind === "identity");
}

export const OPPOSITE = { "=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<" } as const;

/** The comparison that holds with its sides exchanged. */
export const MIRRORED = { "=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<=" } as const;

/** What holds for text that begins with `start`. */
export function startingWith(field: PrimitiveField, start: string): Predicate {
  const end = truncateUpper(`${start} `, [...start].length);
  if (end === undefined) return OPAQUE;
  return { op: "and", terms: [{ op: ">=", field, value: start }, { op: "<", field, value: end }, OPAQUE] };
}

function mustPass(test: Test, type: PrimitiveType, statistics: ColumnStatistics): boolean {
  if (test.op === "isNull") return statistics.mayHaveValue === false;
  if (statistics.mayHaveNull !== false) return false;
  if ("values" in test) return !mayPass({ op: "notIn", excluded: test.values }, type, statistics);
  if ("excluded" in test) return !mayPass({ op: "in", values: test.excluded }, type, statistics);
  return !("value" in test) || !mayPass({ op: OPPOSITE[test.op], value: test.value }, type, statistics);
}

function mayPass(test: Test, type: PrimitiveType, statistics: ColumnStatistics): boolean {
  if (test.op === "isNull") return statistics.mayHaveNull !== false;
  if (statistics.mayHaveValue === false) return false;
  // Bounds exclude NaN, so NaN is tested as a separate range.
  if (isFloating(type) && statistics.mayHaveNaN !== false && rangeMayPass(test, NaN, NaN)) return true;
  return rangeMayPass(test, statistics.lower, statistics.upper);
}

function rangeMayPass(test: Test, lower: Value | undefined, upper: Value | undefined): boolean {
  if ("values" in test) {
    const first = lower === undefined ? test.values[0] : firstAtLeast(test.values, lower);
    return first !== undefined && (upper === undefined || compareValues(first, upper) <= 0);
  }
  if ("excluded" in test) {
    if (lower === undefined || upper === undefined || compareValues(lower, upper) !== 0) return true;
    return !rangeMayPass({ op: "in", values: test.excluded }, lower, upper);
  }
  if (!("value" in test)) return true;
  const low = lower === undefined ? -1 : compareValues(lower, test.value);
  const high = upper === undefined ? 1 : compareValues(upper, test.value);
  switch (test.op) {
    case "=":
      return low <= 0 && high >= 0;
    case "!=":
      return low !== 0 || high !== 0;
    case "<":
      return low < 0;
    case "<=":
      return low <= 0;
    case ">":
      return high > 0;
    case ">=":
      return high >= 0;
  }
}

function firstAtLeast(values: readonly Value[], bound: Value): Value | undefined {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (compareValues(values[middle]!, bound) < 0) low = middle + 1;
    else high = middle;
  }
  return values[low];
}

interface Projection {
  readonly index: number;
  readonly test: Test;
  readonly type: PrimitiveType;
}

const cache = new WeakMap<Leaf, WeakMap<PartitionSpec, Projection[]>>();

/**
 * The inclusive projection of a test onto the partition fields: tests that the partition of every matching row passes.
 */
function projections(leaf: Leaf, spec: PartitionSpec): Projection[] {
  let bySpec = cache.get(leaf);
  if (!bySpec) cache.set(leaf, (bySpec = new WeakMap()));
  let found = bySpec.get(spec);
  if (!found) {
    found = spec.fields.flatMap((field, index) => {
      const test = field.sourceId === leaf.field.id ? project(leaf, field) : undefined;
      return test ? [{ index, test, type: field.type }] : [];
    });
    bySpec.set(spec, found);
  }
  return found;
}

function project(leaf: Leaf, { transform }: PartitionField): Test | undefined {
  if (transform.kind === "identity") return leaf;
  if (transform.kind === "void" || transform.kind === "unknown") return undefined;
  const source = leaf.field.type;
  const apply = (value: Value): Value => applyTransform(transform, source, value)!;
  // Old Java writers put times before 1970 one partition too late, and such files still exist.
  const isTemporal = transform.kind !== "bucket" && transform.kind !== "truncate";
  const latest = (value: Value): Value => (isTemporal && (value as number) < 0 ? (value as number) + 1 : value);
  const anyOf = (values: readonly Value[]): Test => ({
    op: "in",
    values: values
      .map(apply)
      .flatMap((value) => [value, latest(value)])
      .sort(compareValues),
  });

  if ("values" in leaf) return anyOf(leaf.values);
  if ("excluded" in leaf) return { op: "notNull" };
  if (!("value" in leaf)) return leaf;
  if (leaf.op === "=") return anyOf([leaf.value]);
  if (leaf.op === "!=" || transform.kind === "bucket") return { op: "notNull" };
  // Truncating the most negative integers overflows, which breaks their order. Such ranges are left to the files'
  // column bounds.
  if (transform.kind === "truncate" && (source.kind === "int" || source.kind === "long") && wraps(transform.width)) {
    if (leaf.op === "<" || leaf.op === "<=" || compareValues(apply(leaf.value), leaf.value) > 0) return undefined;
  }
  if (leaf.op === "<") return { op: "<=", value: latest(apply(step(leaf.value, -1))) };
  if (leaf.op === "<=") return { op: "<=", value: latest(apply(leaf.value)) };
  return { op: ">=", value: apply(leaf.value) };
}

/** Whether truncating to this width can overflow. A power of two cannot, since it divides the most negative integer. */
function wraps(width: number): boolean {
  return (width & (width - 1)) !== 0;
}

/** The neighbouring value, where the type has one. */
function step(value: Value, by: number): Value {
  if (typeof value === "number") return value + by;
  return typeof value === "bigint" ? value + BigInt(by) : value;
}
