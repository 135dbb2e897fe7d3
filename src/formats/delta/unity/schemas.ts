// Unity's schemas are the seam's namespaces. Specification: Unity Catalog's `api/all.yaml`.

import { z } from "zod";
import { InputError } from "../../../util/errors.js";
import { noNamespace, shown } from "../../catalog-errors.js";
import { formatTableName, type Name } from "../../catalog.js";
import { settleChange, succeedsUnless } from "../../http/changes.js";
import { escaped } from "../../http/connection.js";
import { allPages } from "../../http/pages.js";
import { statusOf } from "../../http/transport.js";
import { checkPart, read, type UnityClient } from "./client.js";

const page = z.object({
  next_page_token: z.string().nullish(),
  schemas: z.array(z.object({ name: z.string() })).nullish(),
  tables: z.array(z.object({ name: z.string(), data_source_format: z.string().nullish() })).nullish(),
});

/** Schemas do not nest, so one that exists has none inside it. */
export async function listSchemas(client: UnityClient, parent: Name): Promise<Name[]> {
  if (parent.length > 0 && !(await hasSchema(client, parent))) throw noNamespace(parent);
  const pages = parent.length > 0 ? [] : await list(client, "schemas", "list the namespaces");
  return pages.flatMap(({ schemas }) => schemas ?? []).map(({ name }) => [name]);
}

/** Views, and tables of other formats, are left out. */
export async function listTables(client: UnityClient, schema: Name): Promise<Name[]> {
  const task = `list the tables in ${formatTableName(schema)}`;
  const pages = await list(client, "tables", task, nameOf(schema)).catch(async (error: unknown) => {
    throw statusOf(error) === 404 && !(await hasSchema(client, schema)) ? noNamespace(schema) : error;
  });
  const tables = pages.flatMap(({ tables }) => tables ?? []);
  return tables.filter((table) => table.data_source_format === "DELTA").map(({ name }) => [...schema, name]);
}

export async function createSchema(client: UnityClient, schema: Name): Promise<boolean> {
  const task = `create the namespace ${formatTableName(schema)}`;
  const body = { name: nameOf(schema), catalog_name: client.catalog };
  const exists = () => hasSchema(client, schema);
  try {
    await settleChange(client, () => client.callGeneral("schemas", { method: "POST", task, body }), exists, true);
    return true;
  } catch (error) {
    // Services differ in which of these they answer for a schema that exists.
    if ([400, 409].includes(statusOf(error) ?? 0) && (await exists())) return false;
    throw error;
  }
}

export async function dropSchema(client: UnityClient, schema: Name): Promise<boolean> {
  const task = `drop the namespace ${formatTableName(schema)}`;
  const send = () => client.callGeneral(pathOf(client, schema), { method: "DELETE", task });
  return succeedsUnless(
    404,
    settleChange(client, send, async () => !(await hasSchema(client, schema))),
  );
}

function hasSchema(client: UnityClient, schema: Name): Promise<boolean> {
  const task = `load the namespace ${formatTableName(schema)}`;
  return succeedsUnless(404, client.callGeneral(pathOf(client, schema), { method: "GET", task }));
}

function list(client: UnityClient, path: string, task: string, schema?: string): Promise<z.infer<typeof page>[]> {
  return allPages(task, async (token) => {
    const query = { catalog_name: client.catalog, schema_name: schema, page_token: token };
    const found = read(page, await client.callGeneral(path, { method: "GET", task, query }), task);
    return [found, found.next_page_token];
  });
}

function pathOf(client: UnityClient, schema: Name): string {
  return `schemas/${escaped(client.catalog)}.${escaped(nameOf(schema))}`;
}

function nameOf(schema: Name): string {
  if (schema.length === 1) return checkPart(schema[0]!);
  throw new InputError(`A namespace in Unity Catalog is one schema, and cannot be ${shown(schema)}.`);
}
