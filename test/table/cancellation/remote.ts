import { randomUUID } from "node:crypto";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { onTestFinished, vi } from "vitest";
import { RequestEvents } from "../../../src/util/events/request-events.js";
import { RemoteStore } from "../../../src/storage/remote/remote-store.js";
import { defaultRuntime } from "../../../src/runtime/runtime.js";
import { systemEnvironment } from "../../../src/storage/system-environment.js";
import { tempFolder } from "../../support/tables.js";

export const REASON = new Error("The caller has left.");
export const never = () => new Promise<never>(() => undefined);

/** The codes of the warnings that any runtime sends until the test ends. */
export function watchWarnings() {
  const codes = [];
  const listener = ({ type, code }) => type === "warning" && codes.push(code);
  subscribe("varve", listener);
  onTestFinished(() => void unsubscribe("varve", listener));
  return codes;
}

/** Puts a service in memory behind every remote store. `before(request)` runs ahead of each request, and may hold it. */
export function remoteStorage() {
  const remote = { root: `s3://bucket/${randomUUID()}`, files: new Map(), requests: 0, before: undefined };
  const infoOf = (file) => file && { size: file.bytes.length, modifiedAt: file.modifiedAt };
  const put = (location, bytes) =>
    void remote.files.set(location, { bytes: Buffer.from(bytes), modifiedAt: Date.now() });
  const methods = {
    get(location, range) {
      const bytes = remote.files.get(location)?.bytes;
      return bytes && { body: [range ? bytes.subarray(range.offset, range.offset + range.length) : bytes] };
    },
    stat: (location) => infoOf(remote.files.get(location)),
    list(folder) {
      const entries = new Map();
      for (const [location, file] of remote.files) {
        if (!location.startsWith(`${folder}/`)) continue;
        const [name, more] = location.slice(folder.length + 1).split("/");
        entries.set(name, more ? { name, kind: "folder" } : { name, kind: "file", info: infoOf(file) });
      }
      return { entries: [...entries.values()] };
    },
    put,
    create: (location, bytes) => !remote.files.has(location) && (put(location, bytes), true),
    delete: (location) => remote.files.delete(location),
  };
  const service = { serves: () => true };
  for (const [method, run] of Object.entries(methods)) {
    service[method] = async (...given) => {
      const signal = given.at(-1);
      remote.requests++;
      await remote.before?.({ method, location: given[0], signal });
      signal.throwIfAborted();
      return run(...given);
    };
  }
  const options = { cache: { folder: tempFolder() } };
  const services = {
    environment: systemEnvironment,
    events: new RequestEvents("s3", systemEnvironment, undefined),
    proofs: new Map(),
  };
  const spy = vi
    .spyOn(defaultRuntime, "openStore")
    .mockImplementation((root) => new RemoteStore(root, async () => service, options, services));
  onTestFinished(() => spy.mockRestore());
  return remote;
}
