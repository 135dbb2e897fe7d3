import type { FormatName } from "../../../formats/format.js";
import { PROVIDERS } from "../../../formats/providers.js";
import { alterFills, alterSchema } from "../../../model/schema/alter-schema.js";
import type { RowRule } from "../../../model/table/configuration.js";
import { InputError, quoted } from "../../../util/errors.js";
import { ORGANIZATION_KEYS, parseOrganization } from "../../../model/table/organization.js";
import { parsePartitioning } from "../../../model/table/partitioning.js";
import { checkChanges, type AlterChanges } from "./alter-changes.js";
import type { StatementResult } from "../../shared/options.js";
import { checkAddedFills, checkExpressions, reconcileRows } from "./declared-columns.js";
import { checkRows } from "./existing-rows.js";
import type { StatementRun } from "../../run/statement-run.js";
import type { Schema } from "../../../model/types/types.js";

/** The changes that clustering, a sort order or identifier fields can forbid. */
const MAY_BE_HELD_BACK = ["dropColumns", "makeOptional", "moveColumns", "setProperties", "unsetProperties"];

/** Properties come first, so that one call can turn on what its other changes need. */
export async function alter(run: StatementRun, changes: AlterChanges): Promise<StatementResult> {
  checkChanges(changes);
  const { dropConstraints = [], partitionBy, addConstraints } = changes;
  const obeyed = new Set(checksOf(run).map(({ expression }) => expression));

  const reorganized = ORGANIZATION_KEYS.filter((key) => changes[key] !== undefined);
  if (
    reorganized.length > 0 &&
    Object.entries(changes).some(([key, value]) => value && MAY_BE_HELD_BACK.includes(key))
  ) {
    // What is being replaced must not hold back the other changes.
    run.alter({ organization: parseOrganization(Object.fromEntries(reorganized.map((key) => [key, []])), run.schema) });
  }
  const properties = propertiesOf(changes, run.context.format.name);
  if (Object.keys(properties).length > 0) run.alter({ properties });
  if (changes.comment !== undefined) run.alter({ comment: changes.comment });
  if (dropConstraints.length > 0) {
    run.alter({ constraints: Object.fromEntries(dropConstraints.map((name) => [name, null])) });
  }
  const before = run.schema;
  const setSchema = (schema: Schema): void => {
    if (schema !== run.schema) run.alter({ schema: PROVIDERS[run.context.format.name].declare(schema) });
  };
  setSchema(alterSchema(run.schema, changes));
  await checkAddedFills(run, before);
  const shaped = run.schema;
  setSchema(alterFills(run.schema, changes));
  await checkExpressions(run, before);
  if (reorganized.length > 0) run.alter({ organization: parseOrganization(changes, run.schema) });
  if (partitionBy) run.alter({ partitioning: parsePartitioning(partitionBy, run.schema) });
  if (addConstraints) run.alter({ constraints: addConstraints });

  // New constraints are found by comparing the rules before and after, because setting a property can add one too.
  const fresh = checksOf(run).filter(({ expression }) => !obeyed.has(expression));
  await checkRows(run, fresh);
  await reconcileRows(run, shaped, changes.syncIdentity ?? []);
  return run.finish();
}

type Check = Extract<RowRule, { kind: "check" }>;

function checksOf({ settings }: StatementRun): Check[] {
  return (settings.rules ?? []).filter((rule) => rule.kind === "check");
}

function propertiesOf(changes: AlterChanges, format: FormatName): Record<string, string | null> {
  const { setProperties = {}, unsetProperties = [], upgrade: { formatVersion, features = [] } = {} } = changes;
  const set = new Map<string, string | null>(Object.entries(setProperties).map(([key, value]) => [key, String(value)]));
  for (const [key, value] of PROVIDERS[format].upgrade(formatVersion, features)) set.set(key, value);
  for (const key of new Set(unsetProperties)) {
    if (set.has(key)) throw new InputError(`The property ${quoted(key)} is both set and unset.`);
    set.set(key, null);
  }
  return Object.fromEntries(set);
}
