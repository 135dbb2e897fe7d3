// Loads several tables as they were at one moment, from a catalog that can load only one at a time.
//
// Invariant: the result is a set of versions that were all current at once.
//
// Race: a transaction can commit between two loads. So one table is loaded once, and all the others both before and
// after it. A table never returns to an earlier version, so if the others are unchanged, they were current when the one
// was loaded. That one table may change freely, so after a failed round a table that changed takes its place.

import { ConflictError } from "../../../util/errors.js";
import type { MetadataVersion, TableOperations } from "./table-operations.js";

const MAX_ROUNDS = 100;

export async function loadAtOneMoment(
  tables: readonly Pick<TableOperations, "load">[],
): Promise<(MetadataVersion | undefined)[]> {
  const loadOthers = (busy: number, known?: MetadataVersion) =>
    Promise.all(tables.map(async (table, index) => (index === busy ? known : table.load())));
  let busy = 0;
  let before = await loadOthers(busy);
  for (let round = 0; round < MAX_ROUNDS; round++) {
    before[busy] = await tables[busy]!.load();
    const after = await loadOthers(busy, before[busy]);
    busy = after.findIndex((version, index) => !isSame(version, before[index]));
    if (busy < 0) return after;
    before = after;
  }
  throw new ConflictError(
    `The tables changed during each of ${MAX_ROUNDS} tries to load them at one moment. Try again.`,
  );
}

function isSame(a: MetadataVersion | undefined, b: MetadataVersion | undefined): boolean {
  return a?.location === b?.location && a?.metadata["table-uuid"] === b?.metadata["table-uuid"];
}
