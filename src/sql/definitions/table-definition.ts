import { PROVIDERS } from "../../formats/providers.js";
import { SHALLOW_CLONE_OF } from "../../formats/cleanup.js";
import { formatFill } from "../../model/schema/column-clauses.js";
import { formatOrganization } from "../../model/table/organization.js";
import { formatPartitioning } from "../../model/table/partitioning.js";
import { dottedName, walkFields } from "../../model/types/schema.js";
import type { Schema } from "../../model/types/types.js";
import type { TableDefinition } from "../../table/locate/new-table.js";
import { withTableName } from "../../table/shared/context.js";
import type { Table } from "../../table/table.js";
import type { Scope } from "../session/scope.js";

/** Everything that is needed to create an empty table with the same definition as another. */
export interface FullDefinition extends TableDefinition {
  readonly schema: Schema;
  readonly partitionBy: readonly string[];
  readonly properties: Readonly<Record<string, string>>;
  /** The defaults of struct members, keyed by path. A list of columns has no way to state them. */
  readonly innerDefaults: Readonly<Record<string, string>>;
}

export async function definitionOf(table: Table, scope: Scope): Promise<FullDefinition> {
  const snapshot = await withTableName(table.location, () => scope.snapshot(table));
  const { configuration } = snapshot;
  const { schema, spec, comment } = configuration;
  const properties = PROVIDERS[table.format].definingProperties(snapshot);
  if (SHALLOW_CLONE_OF in properties) for (const key of [SHALLOW_CLONE_OF, "gc.enabled"]) delete properties[key];
  const inner = [...walkFields(schema)].filter(({ field, path }) => path.length > 1 && formatFill(field));
  const fields = spec.fields.filter(({ transform }) => transform.kind !== "void");
  return {
    ...{ format: table.format, schema, comment, properties },
    partitionBy: formatPartitioning(fields, schema),
    ...formatOrganization({ ...configuration, clusterBy: snapshot.clusterBy?.() }, schema),
    innerDefaults: Object.fromEntries(
      inner.map(({ field, path }) => [dottedName(path), formatFill(field).slice("default ".length)]),
    ),
  };
}
