import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import type { Lease } from "../../../storage/store.js";
import type { Emit } from "../../../util/events/events.js";
import { settleAll } from "../../../util/promises.js";
import { warnOf } from "../../../util/events/warnings.js";
import type { Engine, Session } from "../../duckdb/engine.js";
import { withReadErrors, type Scratch } from "../file/file-bytes.js";
import { remoteBytes, type RemoteFile } from "./remote-bytes.js";

/** Each download of a large file holds several ranges in memory. */
const [SMALL_BYTES, SMALL_DOWNLOADS, LARGE_DOWNLOADS] = [2 ** 20, 48, 4];

/** The local copies that are made in order to read some files. They are kept until `dispose`. */
export class LocalCopies implements Scratch {
  readonly signal: AbortSignal | undefined;
  readonly emit: Emit;
  readonly #engine: Engine;
  readonly #paths: string[] = [];
  readonly #leases: Pick<Lease, "end">[] = [];
  /** The folder in the cache for the copies. It is set by `useCache`. */
  #folder: string | undefined;

  constructor(engine: Engine, signal: AbortSignal | undefined) {
    this.#engine = engine;
    this.signal = signal;
    this.emit = engine.emit;
  }

  /** The part of a session that `openFile` needs in order to read a Parquet footer. */
  get host(): Pick<Session, "scratch" | "signal"> {
    return { scratch: this.#engine.scratch, signal: this.signal };
  }

  newPath(): string {
    const folder = this.#folder;
    this.#paths.push(folder ? join(folder, `${this.#paths.length}.copy`) : this.#engine.scratch.newPath(".copy"));
    return this.#paths.at(-1)!;
  }

  hold(lease: Pick<Lease, "end">): void {
    this.#leases.push(lease);
  }

  /** Makes later copies in the cache of a file's store, after making room there for so many bytes. */
  async useCache({ store, location }: RemoteFile, bytes: number): Promise<void> {
    const folder = (this.#folder = await store.stagingFolder(location));
    this.hold({
      end: () => rm(folder, { recursive: true, force: true }).catch(warnOf(this.emit, "CACHE_NOT_CLEANED")),
    });
    (await store.reserveLocal?.(bytes))?.();
  }

  /** Copies whole files side by side, and gives their paths. */
  download(files: readonly RemoteFile[]): Promise<string[]> {
    const [small, large] = [pLimit(SMALL_DOWNLOADS), pLimit(LARGE_DOWNLOADS)];
    let failure: { readonly error: unknown } | undefined;
    const copy = async (file: RemoteFile): Promise<string> => {
      if (failure) throw failure.error;
      return this.write(file.name, remoteBytes(file)).catch((error: unknown) => {
        throw (failure ??= { error }).error;
      });
    };
    return settleAll(files.map((file) => (file.info.size <= SMALL_BYTES ? small : large)(copy, file)));
  }

  /** Stores bytes of the file that has this name, and gives their path. */
  write(name: string, bytes: AsyncIterable<Uint8Array>, encoding?: string): Promise<string> {
    const path = this.newPath();
    return withReadErrors(name, this, () => writeFile(path, bytes, { signal: this.signal }).then(() => path), encoding);
  }

  async dispose(): Promise<void> {
    const paths = this.#paths.splice(0);
    await Promise.all(this.#leases.splice(0).map((lease) => lease.end()));
    if (!this.#folder) await this.#engine.scratch.discard(paths);
  }
}
