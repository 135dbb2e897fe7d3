import { InputError, quoted } from "../../util/errors.js";
import { dottedName, fieldsById, requirePath } from "../types/schema.js";
import type { Schema } from "../types/types.js";
import type { Organization, SortKey } from "./configuration.js";
import { formatTransformed, parseTransformed } from "./partitioning.js";

/** How a table orders and identifies its rows. An empty list means that the table has no such columns. */
export interface OrganizationOptions {
  /**
   * On Delta, up to four columns by which `optimize` and maintenance cluster the rows, in place of partitioning.
   *
   * Each column needs statistics, so it must be among the first 32 or in `delta.dataSkippingStatsColumns`. A file's
   * clustering is known by the columns' names, so after a rename the old files count as clustered by other columns.
   */
  readonly clusterBy?: readonly string[];
  /**
   * On Iceberg, the sort order of the rows in each new file. Each term is a column or a transform, as in `partitionBy`.
   * It may be followed by `desc`, and by `nulls first` or `nulls last`, as in `"at desc nulls last"`.
   *
   * Files of different writes still overlap. To give each file a range of its own, call `optimize` with `sortBy`.
   */
  readonly sortBy?: readonly string[];
  /**
   * On Iceberg, the `not null` columns that identify a row. They are the default key of `merge`. Nothing keeps them
   * unique.
   */
  readonly identifierFields?: readonly string[];
}

export const ORGANIZATION_KEYS = ["clusterBy", "sortBy", "identifierFields"] as const;

/** Resolves the names to field ids. An option that is not given is absent from the result. */
export function parseOrganization(options: OrganizationOptions, schema: Schema): Organization {
  const [clusterBy, sortBy, identifierFields] = ORGANIZATION_KEYS.map((key) => {
    const terms: unknown = options[key];
    if (terms === undefined || (Array.isArray(terms) && terms.every((term) => typeof term === "string"))) return terms;
    throw new InputError(`${key} must be an array, such as ["id"].`);
  });
  const idsOf = (names: readonly string[], option: string): number[] => {
    const ids = names.map((name) => requirePath(schema, name).at(-1)!.id);
    return checkDistinct(ids, names, option);
  };
  const sortOrder = sortBy?.map((term) => parseSortKey(term, schema));
  if (sortBy) {
    const sorted = sortOrder!.map(({ sourceId, transform }) => JSON.stringify([sourceId, transform]));
    checkDistinct(sorted, sortBy, "sortBy");
  }
  return {
    ...(clusterBy && { clusterBy: idsOf(clusterBy, "clusterBy") }),
    ...(sortOrder && { sortOrder }),
    // They are a set, so they are kept in one order.
    ...(identifierFields && { identifierFields: idsOf(identifierFields, "identifierFields").sort((a, b) => a - b) }),
  };
}

/** The options that `parseOrganization` reads, without those that are empty. */
export function formatOrganization(organization: Organization, schema: Schema): OrganizationOptions {
  const { clusterBy = [], sortOrder = [], identifierFields = [] } = organization;
  const nameOf = (id: number): string => dottedName(fieldsById(schema).get(id)!.path);
  const termOf = ({ sourceId, transform, descending, nullsFirst }: SortKey): string => {
    const nulls = nullsFirst === descending ? ` nulls ${nullsFirst ? "first" : "last"}` : "";
    return formatTransformed(transform, nameOf(sourceId)) + (descending ? " desc" : "") + nulls;
  };
  return {
    ...(clusterBy.length > 0 && { clusterBy: clusterBy.map(nameOf) }),
    ...(sortOrder.length > 0 && { sortBy: sortOrder.map(termOf) }),
    ...(identifierFields.length > 0 && { identifierFields: identifierFields.map(nameOf) }),
  };
}

/** Splits the direction and the null order off a term. As in Spark, nulls are the lowest unless the term says otherwise. */
export function splitSortTerm(term: string): { subject: string; descending: boolean; nullsFirst: boolean } {
  const [, subject = "", direction = "", nulls] =
    /^(.*?)(?:\s+(asc|desc))?(?:\s+nulls\s+(first|last))?$/is.exec(term.trim()) ?? [];
  const descending = direction.toLowerCase() === "desc";
  return { subject, descending, nullsFirst: nulls === undefined ? !descending : nulls.toLowerCase() === "first" };
}

function parseSortKey(term: string, schema: Schema): SortKey {
  const isName = schema.some(({ name }) => name === term);
  const { subject, ...order } = isName ? { subject: term, descending: false, nullsFirst: true } : splitSortTerm(term);
  const { path, transform } = parseTransformed(subject, schema, "sort");
  return { sourceId: path.at(-1)!.id, transform, ...order };
}

function checkDistinct<T>(items: T[], terms: readonly string[], option: string): T[] {
  const seen = new Set<T>();
  const twice = items.findIndex((item) => seen.size === seen.add(item).size);
  if (twice >= 0) throw new InputError(`${option} has ${quoted(terms[twice]!)} twice.`);
  return items;
}
