import { checkGeneratedType, type IdentityColumn } from "../../../engine/expression/row-rules.js";
import { access } from "../../../engine/sql/reshape.js";
import { formatFill } from "../../../model/schema/column-clauses.js";
import { fieldsById, requireField } from "../../../model/types/schema.js";
import type { Field, Schema } from "../../../model/types/types.js";
import { InputError, quoted } from "../../../util/errors.js";
import { furthest, notePresent } from "../../run/identity-values.js";
import type { StatementRun } from "../../run/statement-run.js";
import { checkRows, eachLiveQuery } from "./existing-rows.js";

/** The columns that the run fills in otherwise than `before` did. */
function newlyFilled({ schema }: StatementRun, before: Schema): Field[] {
  return schema.filter((field) => {
    const old = fieldsById(before).get(field.id)?.field;
    return field.fill && !(old && formatFill(old) === formatFill(field));
  });
}

/** Refuses a new default or generated column that no write could evaluate. */
export async function checkExpressions(run: StatementRun, before: Schema = []): Promise<void> {
  const fields = newlyFilled(run, before);
  const defaults = fields.length > 0 ? (await run.rules()).inputSchema : [];
  for (const { id, name, limit } of fields) {
    const value = defaults.find((field) => field.id === id)?.writeDefault;
    if (!limit || typeof value !== "string" || Array.from(value).length <= limit.length) continue;
    const message = `The default of column ${quoted(name)}, ${quoted(value)}, is too long for ${limit.kind}(${limit.length}).`;
    throw new InputError(message, { column: name });
  }
  for (const field of fields)
    if (field.fill?.kind === "generated") await checkGeneratedType(field, field.fill.expression, run.schema);
}

/** Refuses to add a column that the table fills in beside existing rows, which would have no value for it. */
export async function checkAddedFills(run: StatementRun, before: Schema): Promise<void> {
  const [field] = newlyFilled(run, before);
  if (!field) return;
  await eachLiveQuery(run, [], async (session, rows) => {
    if ((await session.json(`SELECT 1 FROM (${rows}) LIMIT 1`)).length === 0) return;
    const remedy =
      field.fill!.kind === "default"
        ? "Add it without one, and give it in setDefaults: those rows are then null."
        : "Add a plain column, update the rows, and then use setGenerated.";
    throw new InputError(
      `Cannot add ${quoted(field.name)} with ${quoted(formatFill(field))}: the rows that are there have no value for it. ${remedy}`,
      { column: field.name },
    );
  });
}

/** Makes the existing rows and the columns' new declarations agree. `synced` names identity columns to bring up to date. */
export async function reconcileRows(run: StatementRun, before: Schema, synced: readonly string[]): Promise<void> {
  const fields = newlyFilled(run, before);
  const checks = fields.flatMap(({ name, fill }) =>
    fill?.kind === "generated"
      ? {
          name: `the generated column ${quoted(name)}`,
          expression: `\`${name.replaceAll("`", "``")}\` <=> (${fill.expression})`,
        }
      : [],
  );
  await checkRows(run, checks);
  const named = synced.map((name) => requireField(run.schema, name));
  const plain = named.find(({ fill }) => fill?.kind !== "identity")?.name;
  if (plain !== undefined)
    throw new InputError(`Column ${quoted(plain)} is not an identity column.`, { column: plain });
  if (fields.length + named.length === 0) return;
  for (const column of (await run.rules()).identities)
    if (fields.includes(column.field) || named.includes(column.field)) await syncIdentity(run, column);
}

function syncIdentity(run: StatementRun, column: IdentityColumn): Promise<void> {
  return eachLiveQuery(run, [column.field], async (session, rows) => {
    const query = `SELECT ${furthest(column, access(run.schema, [column.field]))} FROM (${rows})`;
    const [[value]] = (await session.rows(query, [column.field.type])) as [[bigint | null]];
    if (value !== null) notePresent(run, column, value);
  });
}
