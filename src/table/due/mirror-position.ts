import { createHash } from "node:crypto";
import type { FormatContext, TableFormat } from "../../formats/format.js";
import { MIRROR_FOLDER } from "../../formats/mirror.js";
import { otherFormat, PROVIDERS } from "../../formats/providers.js";
import type { TableSnapshot, VersionSelector } from "../../formats/snapshot.js";
import { formatPartitioning } from "../../model/table/partitioning.js";
import { walkFields } from "../../model/types/schema.js";
import { formatFieldType } from "../../model/types/types.js";
import { joinLocation } from "../../storage/location.js";

export const OWNER = "varve.mirror.owner";
const OWNER_ID = "varve.mirror.owner-id";
const OWNER_VERSION = "varve.mirror.owner-version";
const OWNER_SNAPSHOT = "varve.mirror.owner-snapshot-id";

export type Position = Readonly<Record<string, string>>;

/** The properties in which a mirror records the state of its owner, the table whose data files it shares. */
export function positionOf({ root }: TableFormat, state: TableSnapshot): Position {
  // The version alone is not enough: Iceberg can change the schema without a new snapshot, and can roll back to an old
  // snapshot under a new schema.
  const content = JSON.stringify([state.snapshotId?.toString(), ...shapeOf(state)]);
  return {
    [OWNER]: root,
    [OWNER_ID]: state.tableId ?? "",
    [OWNER_VERSION]: String(state.version),
    "varve.mirror.owner-digest": createHash("sha256").update(content).digest("hex").slice(0, 32),
  };
}

/**
 * An extra property, for an owner in Iceberg's format version 1. All its snapshots have version 0, so only an id tells
 * them apart.
 */
export function unnumberedSnapshot({ version, snapshotId }: TableSnapshot): Record<string, string> {
  return version === 0 && snapshotId !== undefined ? { [OWNER_SNAPSHOT]: String(snapshotId) } : {};
}

/** Selects the version of its owner that a mirror shows. */
export function shownBy({ configuration: { properties } }: TableSnapshot): VersionSelector {
  const id = properties[OWNER_SNAPSHOT];
  return id === undefined ? { version: Number(properties[OWNER_VERSION]) } : { snapshotId: BigInt(id) };
}

function shapeOf({ configuration: { schema, spec } }: TableSnapshot): unknown[] {
  const columns = Array.from(walkFields(schema), ({ field }) => [
    field.id,
    field.name,
    formatFieldType(field),
    field.doc,
  ]);
  return [columns, formatPartitioning(spec.fields, schema)];
}

export function haveSameColumns(a: TableSnapshot, b: TableSnapshot): boolean {
  return JSON.stringify(shapeOf(a)) === JSON.stringify(shapeOf(b));
}

export function isAt({ configuration: { properties } }: TableSnapshot, position: Position): boolean {
  return Object.entries(position).every(([key, value]) => properties[key] === value);
}

export function isSameOwner({ configuration: { properties } }: TableSnapshot, position: Position): boolean {
  return properties[OWNER] === position[OWNER] && properties[OWNER_ID] === position[OWNER_ID];
}

export async function findMirror(
  owner: FormatContext & { readonly format: TableFormat },
): Promise<TableFormat | undefined> {
  const { name, root } = owner.format;
  return (await PROVIDERS[otherFormat(name)].factory()).find(joinLocation(root, MIRROR_FOLDER), owner);
}

/** How the mirror's head differs from its owner's. Undefined if it does not. */
export async function lagBehind(owner: TableFormat, head: TableSnapshot): Promise<string | undefined> {
  const state = await owner.load();
  const position = positionOf(owner, state);
  if (isAt(head, position)) return undefined;
  if (!isSameOwner(head, position)) return `its owner ${owner.root} has been moved or replaced`;
  const [shown, newest] = [head.configuration.properties[OWNER_VERSION], position[OWNER_VERSION]];
  if (shown !== newest) return `it shows version ${shown} of its owner ${owner.root}, which is at version ${newest}`;
  return head.configuration.properties[OWNER_SNAPSHOT] === unnumberedSnapshot(state)[OWNER_SNAPSHOT]
    ? `the columns or partitioning of its owner ${owner.root} have changed`
    : `it does not show the current snapshot of its owner ${owner.root}`;
}
