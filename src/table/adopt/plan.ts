import { PROVIDERS } from "../../formats/providers.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import { parseSchema, type SchemaSpec } from "../../model/schema/schema-spec.js";
import { isWithin, joinLocation } from "../../storage/location.js";
import { InputError } from "../../util/errors.js";
import { quoteName } from "../../util/sql-fragment.js";
import { newTable, withPropertyForNames, type TableDefinition } from "../locate/new-table.js";
import type { TableContext } from "../shared/context.js";
import type { WorkOptions } from "../shared/options.js";
import { findFiles, rulesOf } from "./find-files.js";
import { byColumns, readFooters, readInt96, type ForeignFile } from "./footers.js";
import { inferSchema } from "./infer-schema.js";
import { checkReadable, type Rules } from "./stored-types.js";

/** The table that a folder of Parquet files would become. */
export interface Plan {
  readonly draft: TableSnapshot;
  readonly files: readonly ForeignFile[];
  readonly rules: Rules;
  readonly notes: readonly string[];
}

const MOVE_IT = "If it is no data, move it out of the folder or start its name with _, or a vacuum would delete it.";

export async function planAdoption(
  context: TableContext,
  options: TableDefinition & WorkOptions & { readonly partitionSchema?: SchemaSpec | string },
): Promise<Plan> {
  const { format } = context;
  const given = options.partitionSchema === undefined ? undefined : parseSchema(options.partitionSchema);
  const rules = await rulesOf(context);
  const metadata = joinLocation(format.root, PROVIDERS[format.name].metadataFolder);
  // An adoption that was cut short may have left manifests.
  const listed = (await findFiles(context, [format.root])).filter(
    ({ location }) => !(isWithin(location, metadata) && location.endsWith(".avro")),
  );
  if (listed.length === 0) throw new InputError("There is no file in this folder to make a table of.");
  const files = await readFooters(context, listed, MOVE_IT, options);
  for (const [file] of byColumns(files)) checkReadable(file!, rules);

  const { schema, partitionBy } = inferSchema(files, given, rules);
  const defined = newTable(format.name, { ...options, partitionBy: partitionBy.map(quoteName) }, schema);
  const [table, notes] = withPropertyForNames(format.name, defined);
  const properties = { ...table.properties, ...rules.propertiesFor(table) };
  const draft = format.draft({ ...table, properties, keepsNames: true });
  await readInt96(context, files, options);
  return { draft, files, rules, notes };
}
