// In a folder warehouse, renaming a table moves its folder, which only a local disk can do atomically.
//
// Invariant: the table is complete under one of the two names, and no other table loses a file.
//
// Race: a writer may have opened the table under its old name. Its commit is checked against the log that it read, so
// it fails and is never acknowledged: see delta/commit/commit.ts. If another table takes the new name meanwhile, the
// move fails.
import { rename } from "node:fs/promises";
import { formatTableName, type Name } from "../../formats/catalog.js";
import { MIRROR_FOLDER } from "../../formats/mirror.js";
import { PROVIDERS } from "../../formats/providers.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import { beginCommit } from "../../storage/cancellation.js";
import { makeFolder, reasonOf, sync } from "../../storage/disk.js";
import { joinLocation, parentOf, schemeOf } from "../../storage/location.js";
import { findTable } from "../../table/locate/locate.js";
import { checkDroppable } from "../../table/maintenance/drop.js";
import type { TableContext } from "../../table/shared/context.js";
import { quoted, StorageError, UnsupportedError } from "../../util/errors.js";
import { withPosition } from "../tokens/error-positions.js";
import { FolderWarehouse } from "../session/folder-warehouse.js";
import { done, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import type { TableName } from "../tokens/token.js";
import { namespaceContents } from "./namespace-contents.js";

/** Renames a table. If the new name has no namespace, the table stays in its current one. */
export async function renameTable(
  { name, to: given }: { name: TableName; to: Name },
  { warehouse }: Scope,
): Promise<StatementOutcome> {
  if (name.isPath)
    throw withPosition(new UnsupportedError("A table that is named by its path cannot be renamed."), name.start);
  warehouse.refuseView(name);
  const from = warehouse.qualify(name);
  const to = given.length === 1 ? [...from.parts.slice(0, -1), ...given] : given;
  if (warehouse instanceof FolderWarehouse) await renameInFolder(warehouse, from, to);
  else await (await warehouse.catalog("RENAME TO")).rename(from.parts, to);
  return done(`Renamed ${formatTableName(from.parts)} to ${formatTableName(to)}.`);
}

async function renameInFolder(warehouse: FolderWarehouse, from: TableName, parts: Name): Promise<void> {
  const to: TableName = { ...from, parts };
  const link = await warehouse.linkOf(from);
  const table = link ? undefined : await warehouse.openWhole(from);
  const target = await warehouse.requireFree(to);
  if (link) return warehouse.link(to, link.location).then(link.remove);

  const { context, location } = table!;
  await checkMovable(warehouse, context);
  beginCommit();
  try {
    await makeFolder(parentOf(target));
    await rename(location, target);
    for (const folder of new Set([location, target].map(parentOf))) await sync(folder);
  } catch (cause) {
    throw new StorageError(`Cannot move ${location} to ${target}: ${reasonOf(cause)}.`, { cause });
  }
}

async function checkMovable(warehouse: FolderWarehouse, context: TableContext): Promise<void> {
  const { store, format } = context;
  const refuse = (reason: string): never => {
    throw new UnsupportedError(
      `This table cannot be renamed: ${reason}. Make a DEEP CLONE under the new name, which starts a new history, or use a catalog.`,
    );
  };
  if (schemeOf(format.root)) refuse("a remote folder cannot be moved in one step");
  const { tables, links } = await namespaceContents(warehouse, []);
  if (!tables.some((it) => it.format.root === format.root))
    refuse("it is reached through a symbolic link, or lies in another table");
  for (const [name, provider] of Object.entries(PROVIDERS)) {
    const inside = [provider.metadataFolder, MIRROR_FOLDER].map((folder) =>
      store.entries(joinLocation(format.root, folder)),
    );
    if (provider.recordsLocation && (await Promise.all(inside)).flat().length > 0)
      refuse(`its ${name} metadata records where its files are`);
  }
  await checkDroppable(context);

  const folder = joinLocation(format.root, "");
  for (const file of links) {
    const location = await warehouse.readLink(file);
    if (location === format.root) refuse(`${file} names its folder`);
    const linked = await findTable(location, warehouse.options).catch(() => undefined);
    if (linked) tables.push(linked);
  }
  for (const other of tables) {
    // A table whose files cannot be listed is broken already, so it does not block the move.
    const isSelf = other.format.root === format.root;
    const files = await other.format
      .load()
      .then((state) => state.files(ALL_ROWS))
      .then(
        (plan) => plan.files,
        () => [],
      );
    const wouldBreak = files.some((file) => file.location.startsWith(folder) && (!isSelf || file.hasFullPath));
    if (wouldBreak)
      refuse(
        isSelf ? "it records the full paths of its files" : `the table ${quoted(other.format.root)} reads its files`,
      );
  }
}
