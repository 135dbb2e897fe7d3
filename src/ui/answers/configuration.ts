import { VarveError, type Snapshot } from "../../index.js";
import type { Alterations, Commit, Configuration, Difference, Pair } from "../shared/protocol.js";
import { commitsOf } from "./history.js";
import type { PageRequest } from "./tables.js";
import { parseAt, snapshotFor } from "./versions.js";

/** Spark and Hive let people keep the keys to a store among a table's properties. */
const SECRET =
  /secret|passw|token|credential|(?:access|account|api|private|encryption)[._-]?key|[._-]sas\b|connection[._-]?string/i;

/** A password in a URL, or a secret among its parameters or those of a connection string. */
const HOLDS_SECRET = /:\/\/[^/@:\s]*:[^/@\s]+@|(?:password|pwd|secret|token|accountkey|signature|\bsig)=/i;

export async function configuration(request: PageRequest): Promise<Configuration> {
  return shown(await snapshotFor(request));
}

function shown({ configuration: table }: Snapshot): Configuration {
  const own = (record: Readonly<Record<string, string>> = {}, name: string): string | undefined =>
    Object.hasOwn(record, name) ? record[name] : undefined;
  const layout = {
    [/^\d+$/.test(table.protocol) ? "Format version" : "Protocol"]: [table.protocol],
    Features: table.features,
    Partitioning: table.partitionBy,
    Clustering: table.clusterBy,
    "Sort order": table.sortBy,
    Identifiers: table.identifierFields,
  };
  return {
    comment: table.comment,
    columns: Object.entries(table.schema).map(([name, type]) => ({
      name,
      type: own(table.declarations, name) ?? type,
      comment: own(table.columnComments, name),
    })),
    layout: Object.entries(layout).flatMap(([name, terms]): Pair[] =>
      terms?.length ? [[name, terms.join(", ")]] : [],
    ),
    properties: Object.entries(table.properties)
      .map(([key, value]): Pair => [key, SECRET.test(key) || HOLDS_SECRET.test(value) ? "(hidden)" : value])
      .sort(([a], [b]) => a.localeCompare(b)),
  };
}

const [MAX_COMMITS, MAX_FOUND] = [1000, 50];

/**
 * Finds the versions at which the configuration changed. Any write may have added a column, and loading every version
 * would take too long. So this bisects, and searches a range of versions only if its two ends differ, or if it has a
 * commit that may have undone a change.
 */
export async function alterations(request: PageRequest): Promise<Alterations> {
  const [table, { signal }] = [await request.table(), request];
  const commits = await commitsOf(table, MAX_COMMITS, signal);
  const versions = commits.filter(({ isVersion, branch }) => isVersion && branch === undefined);
  const load = async (commit?: Commit): Promise<Configuration | undefined> => {
    try {
      return shown(await table.snapshot({ ...parseAt(commit?.at), signal }));
    } catch (error) {
      // The history may list versions that can no longer be loaded.
      if (error instanceof VarveError && commit) return undefined;
      throw error;
    }
  };
  const found: Alterations["found"][number][] = [];
  type End = readonly [index: number, configuration: Configuration | undefined];
  const search = async ([newer, after]: End, [older, before]: End): Promise<void> => {
    const differences = before && after ? differencesOf(before, after) : [];
    const mayHide = versions
      .slice(Math.max(newer, 0), older)
      .some(({ operation }) => /alter|re(?:place|store)/.test(operation));
    if (found.length === MAX_FOUND || !after || (before && differences.length === 0 && !mayHide)) return;
    if (older - newer > 1) {
      const index = (newer + older) >> 1;
      const middle: End = [index, await load(versions[index])];
      await search([newer, after], middle);
      await search(middle, [older, before]);
    } else if (differences.length > 0) {
      const first = versions[newer];
      found.push({ first: first && { version: first.version, at: first.at, time: first.time }, differences });
    }
  };
  // The index -1 stands for the table as it is now, which on Iceberg may differ from its newest snapshot.
  if (versions.length > 0) await search([-1, await load()], [versions.length - 1, await load(versions.at(-1))]);
  return { found, isComplete: commits.length < MAX_COMMITS && found.length < MAX_FOUND };
}

function differencesOf(before: Configuration, after: Configuration): Difference[] {
  const parts = (table: Configuration): Record<string, readonly Pair[]> => ({
    column: table.columns.map(({ name, type }) => [name, type]),
    "comment on": table.columns.flatMap(({ name, comment }): Pair[] =>
      comment === undefined ? [] : [[name, comment]],
    ),
    table: [...table.layout, ...(table.comment === undefined ? [] : [["Comment", table.comment] as const])],
    property: table.properties,
  });
  const earlier = parts(before);
  return Object.entries(parts(after)).flatMap(([subject, pairs]) => {
    const [was, is] = [new Map(earlier[subject]), new Map(pairs)];
    return [...new Set([...was.keys(), ...is.keys()])]
      .filter((name) => was.get(name) !== is.get(name))
      .map((name) => ({ subject, name, before: was.get(name), after: is.get(name) }));
  });
}
