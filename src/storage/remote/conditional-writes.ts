import { randomUUID } from "node:crypto";
import { messageOf } from "../../util/errors.js";
import { joinLocation, parentOf } from "../location.js";
import { NotWrittenError } from "../store.js";
import type { Send, Service } from "./service.js";

/** By server, for the life of the process. A failure is not kept. */
const proofs = new Map<string, Promise<void>>();

/** Throws unless the server refuses to create a file twice. One that did not would lose commits without a word. */
export async function proveConditionalWrites(service: Service, location: string, send: Send): Promise<void> {
  try {
    const server = await service.probeKey?.(location);
    if (server === undefined) return;
    if (!proofs.has(server)) {
      const proof = createTwice(service, joinLocation(parentOf(location), `.varve-probe-${randomUUID()}`), send);
      proofs.set(server, proof);
      proof.catch(() => proofs.delete(server));
    }
    await proofs.get(server);
  } catch (error) {
    throw new NotWrittenError(`Cannot create ${location}: ${messageOf(error)}`);
  }
}

async function createTwice(service: Service, probe: string, send: Send): Promise<void> {
  const create = (): Promise<boolean> => send((signal) => service.create(probe, new Uint8Array(1), signal));
  await create();
  try {
    if (!(await create())) return;
  } finally {
    await send((signal) => service.delete(probe, signal)).catch(() => undefined);
  }
  throw new Error(
    "this store ignores If-None-Match, so one commit could overwrite another. Varve only reads tables here, " +
      "unless an Iceberg catalog takes their commits.",
  );
}
