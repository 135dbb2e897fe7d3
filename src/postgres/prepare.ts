// Decides, at the start of a session, which tables can go on from their positions and which must be copied.

import { InputError, quoted } from "../util/errors.js";
import type { Job } from "./job.js";
import { Replica } from "./lake/replica.js";
import { compareShapes, type ShapeChange } from "./shape/shape.js";
import { checkServer, checkTables } from "./source/checks.js";
import { describeTables, hasRows, type SourceTable } from "./source/describe.js";
import { memberships, publish } from "./source/publication.js";
import type { Connection } from "./source/server.js";
import { checkSlot, flushedPosition, lockSlot, START_OVER } from "./source/slot.js";

export interface Plan {
  readonly replicas: readonly Replica[];
  /** The replicas that must be copied before they can follow the slot. */
  readonly toCopy: readonly Replica[];
  readonly hasSlot: boolean;
}

export async function prepare(job: Job, control: Connection, signal: AbortSignal): Promise<Plan> {
  const { slot, options } = job;
  const notice = (message: string): void => options.onProgress?.({ type: "notice", message });
  const { database, version } = await checkServer(control);
  await lockSlot(control, slot);
  const members = await memberships(control, slot);
  const hasSlot = await checkSlot(control, slot);
  if (hasSlot && !members) throw new InputError(`The slot ${quoted(slot)} has lost its publication. ${START_OVER}`);
  const sources = await describeTables(control, job.names, job.asText);
  checkTables(sources, version);

  const replicas: Replica[] = [];
  for (const source of sources) {
    const replica = await Replica.open(job.warehouse, source, `${database}/${slot}`, { ...options, signal });
    await replica.resume(members?.get(source.oid));
    replicas.push(replica);
    if (source.generated.length > 0 && !job.hasStarted)
      notice(`The copy of ${source.name} leaves out its generated columns: ${source.generated.join(", ")}.`);
  }
  if (!hasSlot && replicas.some(({ position }) => position !== undefined))
    throw new InputError(`The slot ${quoted(slot)} is gone, so changes may have been missed. ${START_OVER}`);
  const head = await flushedPosition(control);
  if (replicas.some(({ position = 0 }) => position > head))
    throw new InputError(`The copies are ahead of Postgres, as after it is restored from a backup. ${START_OVER}`);

  const toCopy: Replica[] = [];
  for (const replica of replicas) {
    const { name } = replica.source;
    if (replica.position === undefined || job.recopy.has(name)) {
      toCopy.push(replica);
      continue;
    }
    replica.checkColumns();
    const change = await changeOf(control, replica, replica.source);
    const isUnexplained = job.suspects.has(name) && !change?.grown;
    const reason = change?.recopy ?? (isUnexplained ? "its columns or partitions have changed" : undefined);
    const shape = change?.grown ?? change?.refreshed;
    if (reason !== undefined) {
      notice(`${name} is copied again, because ${reason}.`);
      toCopy.push(replica);
    } else if (shape) await replica.grow(shape, signal);
  }

  const fresh = toCopy.map(({ source }) => source);
  for (const name of await publish(control, slot, sources, fresh))
    notice(`${name} is no longer followed. If it is named again, it is copied again.`);
  const renewed = (await memberships(control, slot))!;
  for (const replica of toCopy) await replica.resume(renewed.get(replica.source.oid));
  job.recopy.clear();
  job.suspects.clear();
  job.hasStarted = true;
  return { replicas, toCopy, hasSlot };
}

/** How the source, as it is `now`, differs from what its copy was made from. */
export async function changeOf(control: Connection, replica: Replica, now: SourceTable): Promise<ShapeChange> {
  const { shape } = replica;
  const added = now.isPartitioned ? now.parts.filter(({ oid }) => !(oid in shape.files)) : [];
  if (added.some(({ oid, kind, file }) => kind === "r" && file !== oid))
    return { recopy: "a new partition was truncated or rewritten" };
  const attached = added.filter(({ isBornPartition }) => !isBornPartition);
  if (attached.length > 0 && (await hasRows(control, attached)))
    return { recopy: "a partition with rows was attached" };
  return compareShapes(shape, now.shape, now.isPartitioned);
}
