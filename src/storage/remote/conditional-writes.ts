// Invariant: Varve creates a commit file only on a server that enforces the condition of `create`. Some S3-compatible
// servers accept `If-None-Match: *` (RFC 9110, section 13.1.2) and ignore it. Two writers racing for one version would
// then both succeed, and one commit would be lost. So the first `create` on such a server is preceded by a probe, which
// creates a temporary file twice and expects the second attempt to be refused.

import { randomUUID } from "node:crypto";
import { messageOf } from "../../util/errors.js";
import { joinLocation, parentOf, schemeOf } from "../location.js";
import { NotWrittenError } from "../store.js";
import { sharedLoad } from "../cancellation.js";
import type { Send, Service } from "./service.js";
import { warnOf } from "../../util/events/warnings.js";
import type { Emit } from "../../util/events/events.js";

/** The probe of each server, which a runtime remembers for all its stores. A probe that failed is run again. */
export type Proofs = Map<string, Promise<void>>;

/** Throws unless the server refuses to create the same file twice. */
export async function proveConditionalWrites(
  service: Service,
  location: string,
  send: Send,
  proofs: Proofs,
  emit: Emit | undefined,
): Promise<void> {
  try {
    const server = await service.probeKey?.(location);
    if (server === undefined) return;
    await sharedLoad(() => {
      if (!proofs.has(server)) {
        const proof = createTwice(
          service,
          joinLocation(parentOf(location), `.varve-probe-${randomUUID()}`),
          send,
          emit,
        );
        proofs.set(server, proof);
        proof.catch(() => proofs.delete(server));
      }
      return proofs.get(server)!;
    });
  } catch (error) {
    throw new NotWrittenError(`Cannot create ${location}: ${messageOf(error)}`);
  }
}

async function createTwice(service: Service, probe: string, send: Send, emit: Emit | undefined): Promise<void> {
  const create = (): Promise<boolean> => send((signal) => service.create(probe, new Uint8Array(1), signal));
  await create();
  try {
    if (!(await create())) return;
  } finally {
    await send((signal) => service.delete(probe, signal)).catch(warnOf(emit, "ORPHAN_NOT_DELETED"));
  }
  const condition = schemeOf(probe) === "gs" ? "ifGenerationMatch" : "If-None-Match";
  throw new Error(
    `this store ignores ${condition}, so one commit could overwrite another. Varve only reads tables here, ` +
      "unless an Iceberg catalog takes their commits.",
  );
}
