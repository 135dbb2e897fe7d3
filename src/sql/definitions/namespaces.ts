import { formatTableName, type Name } from "../../formats/catalog.js";
import { beginCommit } from "../../storage/cancellation.js";
import { storesOf } from "../../table/locate/in-catalog.js";
import { checkDroppable, dropTable as deleteTable } from "../../table/maintenance/drop.js";
import { InputError, quoted } from "../../util/errors.js";
import { withPosition } from "../tokens/error-positions.js";
import type { DropNamespace, DropTable } from "../parser/objects.js";
import { FolderWarehouse } from "../session/folder-warehouse.js";
import { done, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import type { Warehouse } from "../session/warehouse.js";
import { namespaceContents } from "./namespace-contents.js";

type Outcome = Promise<StatementOutcome>;

export async function createNamespace(
  { namespace, ifNotExists }: { namespace: Name; ifNotExists: boolean },
  { warehouse }: Scope,
): Outcome {
  const name = formatTableName(namespace);
  if (await warehouse.createNamespace(namespace)) return done(`Created ${name}.`);
  if (ifNotExists) return done("The namespace exists already.");
  throw new InputError(`There is already a namespace ${quoted(name)}.`);
}

export async function use({ namespace }: { namespace: Name }, { warehouse }: Scope): Outcome {
  const name = formatTableName(namespace);
  const exists = await warehouse.hasNamespace(namespace);
  if (!exists && name.toLowerCase() !== "default") throw new InputError(`There is no namespace ${quoted(name)}.`);
  warehouse.state.namespace = exists ? namespace : [];
  return done(`Using ${name}.`);
}

export async function dropNamespace({ namespace, ifExists, cascades }: DropNamespace, { warehouse }: Scope): Outcome {
  const name = formatTableName(namespace);
  const drop =
    warehouse instanceof FolderWarehouse
      ? dropFolder(warehouse, namespace, cascades)
      : dropInCatalog(warehouse, namespace, cascades);
  if (await drop) return done(`Dropped ${name}.`);
  if (ifExists) return done("There is no such namespace.");
  throw new InputError(`There is no namespace ${quoted(name)}.`);
}

/** As with DROP TABLE, the files of a catalog's tables stay. */
async function dropInCatalog(warehouse: Warehouse, namespace: Name, cascades: boolean): Promise<boolean> {
  const catalog = await warehouse.catalog("DROP NAMESPACE");
  if (cascades && (await warehouse.hasNamespace(namespace))) {
    // Some catalogs ignore the parent that they are given, and list the namespaces at the top.
    const isInside = (name: Name): boolean =>
      name.length > namespace.length && namespace.every((part, index) => part === name[index]);
    for (const inner of (await catalog.listNamespaces(namespace)).filter(isInside))
      await dropInCatalog(warehouse, inner, true);
    for (const table of await catalog.listTables(namespace))
      await catalog.drop(table, false, storesOf(warehouse.options));
    // If the namespace existed only because it had tables, it is gone already, which also counts as dropped.
    return catalog.dropNamespace(namespace).then(() => true);
  }
  return catalog.dropNamespace(namespace);
}

/** Drops a namespace's folder. Nothing is deleted if it holds anything other than tables that may be dropped. */
async function dropFolder(warehouse: FolderWarehouse, namespace: Name, cascades: boolean): Promise<boolean> {
  if (!(await warehouse.hasNamespace(namespace))) return false;
  const refuse = (reason: string) => new InputError(`The namespace ${quoted(formatTableName(namespace))} ${reason}`);
  const { tables, links, markers, folders, others } = await namespaceContents(warehouse, namespace);
  if (others.length > 0)
    throw refuse(`has ${others[0]}, which is no table or is a symbolic link. Nothing was dropped.`);
  if (!cascades && tables.length + links.length + folders.length > 1)
    throw refuse("is not empty. Drop its tables first, or add CASCADE.");
  for (const table of tables) await checkDroppable(table);
  beginCommit();
  for (const table of tables) await deleteTable(table);
  const { store } = warehouse;
  for (const file of [...links, ...markers]) await store.delete(file);
  for (const folder of folders.toReversed()) await store.deleteFolder(folder);
  if (await warehouse.hasNamespace(namespace))
    throw refuse("has lost its tables, but stays, since more was put in it meanwhile.");
  return true;
}

export async function dropTable({ name, ifExists, purges }: DropTable, { warehouse }: Scope): Outcome {
  warehouse.refuseView(name);
  if (!name.isPath && warehouse.options.catalog) {
    // The table is not opened, so that a corrupt one can be dropped too.
    const { parts } = warehouse.qualify(name);
    const text = formatTableName(parts);
    if (await (await warehouse.catalog("DROP TABLE")).drop(parts, purges, storesOf(warehouse.options)))
      return done(`Dropped ${text}${purges ? ", and asked the catalog to delete its files" : " from the catalog"}.`);
    if (ifExists) return done("There is no such table.");
    throw withPosition(new InputError(`There is no table ${quoted(text)}.`, { code: "TABLE_NOT_FOUND" }), name.start);
  }
  // In Spark, dropping a table that is known by its path leaves its files.
  if (name.isPath && !purges)
    throw withPosition(
      new InputError("Dropping a table deletes its folder. To do that by path, add PURGE."),
      name.start,
    );
  const link = await warehouse.linkOf(name);
  if (link && !purges) {
    await link.remove();
    return done(`Dropped the name. The table stays at ${link.location}.`);
  }
  if (ifExists && !(await warehouse.findWhole(name))) {
    await link?.remove();
    return done("There is no such table.");
  }
  const { context, location } = await warehouse.openWhole(name);
  await deleteTable(context);
  await link?.remove();
  return done(`Deleted ${location}.`);
}
