// Server-side scan planning: the catalog says which files a scan reads, and no manifest is opened.
//
// Invariant: files are returned only when the plan is complete and every plan task has been fetched. A plan that is
// given up is cancelled. One that is used is not, because the catalog may then delete files that it made for it.
//
// Specification: `planTableScan`, `fetchPlanningResult`, `fetchScanTasks` and `cancelPlanning` in the OpenAPI document.

import { z } from "zod";
import type { Predicate } from "../../../../model/table/predicate.js";
import { fileMayMatch } from "../../../../model/table/pruning.js";
import { asCleanup } from "../../../../storage/cancellation.js";
import { messageOf, StorageError, UnsupportedError, VarveError } from "../../../../util/errors.js";
import { mapInParallel } from "../../../../util/parallel.js";
import { warnOf } from "../../../../util/events/warnings.js";
import { formatTableName } from "../../../catalog.js";
import { readReply } from "../../../http/transport.js";
import type { FilePlan } from "../../../snapshot.js";
import type { TableFiles } from "../../manifest/table-files.js";
import type { SnapshotJson } from "../../metadata/metadata.js";
import type { MetadataVersion, ScanPlanner } from "../../operations/table-operations.js";
import type { IcebergFile } from "../../snapshot/data-file.js";
import type { Grant, Issuer } from "../access/credentials.js";
import type { VendedStorage } from "../access/vended-storage.js";
import type { RestCall } from "../client.js";
import { storageCredentials } from "../settings.js";
import { TABLE_ROUTE, type TableSource } from "../table-source.js";
import { filterJson, isImplied, testsToSend } from "./scan-filter.js";
import { filesOf, scanTasks, type ScanTasks } from "./scan-tasks.js";

const PLAN_ROUTE = `${TABLE_ROUTE}/plan/{plan-id}`;
const POLL_TIMEOUT_MS = 5 * 60_000;
const MAX_PLAN_TASKS = 100_000;

const withCredentials = z.object({ "storage-credentials": storageCredentials });
const planResult = scanTasks.extend(withCredentials.shape).extend({
  status: z.preprocess((text) => String(text).toLowerCase(), z.enum(["completed", "submitted", "cancelled", "failed"])),
  "plan-id": z.string().nullish(),
  error: z.object({ type: z.string().nullish(), message: z.string().nullish() }).nullish(),
});
type PlanResult = z.infer<typeof planResult>;

interface Plan {
  readonly id: string | undefined;
  readonly replies: readonly ScanTasks[];
  readonly credentials: Grant["credentials"];
  readonly askedAt: number;
}

export class RestScanPlanner implements ScanPlanner {
  readonly #source: TableSource;
  readonly #storage: VendedStorage;
  readonly #task: string;

  constructor(source: TableSource, storage: VendedStorage) {
    this.#source = source;
    this.#storage = storage;
    this.#task = `plan a scan of ${formatTableName(source.name)}`;
  }

  async plan(
    table: TableFiles,
    { metadata, location }: MetadataVersion,
    snapshot: SnapshotJson | undefined,
    predicate: Predicate,
  ): Promise<FilePlan> {
    if (!snapshot && metadata.snapshots.length > 0) return { files: [], skipped: 0 };
    const tests = testsToSend(predicate, metadata, snapshot);
    const at = snapshot && { "snapshot-id": snapshot["snapshot-id"], "use-snapshot-schema": true };
    const plan = await this.#fetch({ ...at, filter: filterJson(tests), "case-sensitive": true });
    const tasks = plan.replies.flatMap((reply) => reply["file-scan-tasks"] ?? []);
    // A catalog may hide a table's snapshots, so it is asked even if there are none. But a request cannot name the
    // empty version, so the files may also be those of a first commit that has been made since.
    if (!snapshot && tasks.length > 0 && (await this.#source.load(true))?.version.metadata.snapshots.length !== 0) {
      return { files: [], skipped: 0 };
    }
    if (!tasks.every((task) => isImplied(task["residual-filter"], tests))) {
      throw new UnsupportedError(
        `Cannot ${this.#task}: the catalog's plan has a residual-filter that the query did not ask for. ` +
          "Varve cannot apply it, and would show rows that the catalog means to hide.",
      );
    }
    const files = this.#filesOf(table, location, plan).filter((file) => fileMayMatch(predicate, file));
    const paths = files.flatMap((file) => [file.entry, ...file.deleteEntries]).map((it) => it.data_file.file_path);
    const locations = [...new Set(paths)].map((path) => table.resolved.paths.resolve(path));
    this.#storage.addPlan(locations, this.#issuerOf(plan));
    return { files, skipped: Math.max(0, Number(snapshot?.summary?.["total-data-files"]) - files.length) || 0 };
  }

  #filesOf(table: TableFiles, origin: string, { replies }: Plan): IcebergFile[] {
    try {
      return filesOf(table, origin, replies);
    } catch (error) {
      throw error instanceof VarveError ? error : this.#failure(`the catalog's plan is wrong, as ${messageOf(error)}`);
    }
  }

  async #fetch(body: object): Promise<Plan> {
    const { client } = this.#source;
    const timeout = Number(this.#source.latest?.config["rest-scan-planning.poll-timeout-ms"]) || POLL_TIMEOUT_MS;
    const deadline = client.environment.elapsed() + timeout;
    let askedAt = client.environment.now();
    let result = await this.#ask(planResult, "POST", { route: `${TABLE_ROUTE}/plan`, body });
    const planId = result["plan-id"] ?? undefined;
    try {
      for (let round = 0; result.status === "submitted"; round++) {
        if (planId === undefined) throw this.#failure("the catalog gave no plan-id to wait for");
        if (client.environment.elapsed() >= deadline) throw this.#failure(`no plan was ready after ${timeout} ms`);
        await client.pause(round);
        askedAt = client.environment.now();
        result = await this.#ask(planResult, "GET", { route: PLAN_ROUTE, planId });
      }
      this.#checkCompleted(result);
      const replies = await this.#withPlanTasks(result);
      return { id: planId, replies, credentials: result["storage-credentials"], askedAt };
    } catch (error) {
      if (planId !== undefined && ["submitted", "completed"].includes(result.status)) await this.#cancel(planId);
      throw error;
    }
  }

  #checkCompleted({ status, error }: PlanResult): void {
    if (status === "cancelled") throw this.#failure("the catalog cancelled the plan");
    if (status !== "failed") return;
    const words = this.#source.client.printable([error?.type, error?.message].filter(Boolean).join(": "));
    throw this.#failure(`the catalog's planning failed${words && ` (${words})`}`);
  }

  /** The first reply, and those to its plan tasks, which may have plan tasks of their own. */
  async #withPlanTasks(first: ScanTasks): Promise<ScanTasks[]> {
    const [rounds, seen] = [[[first]], new Set<string>()];
    const fetch = (task: string) =>
      this.#ask(scanTasks, "POST", { route: `${TABLE_ROUTE}/tasks`, body: { "plan-task": task } });
    for (;;) {
      const tasks = rounds.at(-1)!.flatMap((reply) => reply["plan-tasks"] ?? []);
      if (tasks.length === 0) return rounds.flat();
      const isRepeated = tasks.some((task) => seen.size === seen.add(task).size);
      if (isRepeated || seen.size > MAX_PLAN_TASKS) throw this.#failure("its plan tasks never end");
      rounds.push(await mapInParallel(tasks, fetch));
    }
  }

  async #cancel(planId: string): Promise<void> {
    const call = { route: PLAN_ROUTE, planId, isTentative: true, attempts: 1 };
    await asCleanup(() => this.#source.callWithToken("DELETE", "cancel a scan of", call)).catch(
      warnOf(this.#source.client.events.emit, "PLAN_NOT_CANCELLED"),
    );
  }

  #issuerOf({ id, credentials, askedAt }: Plan): Issuer {
    const config = this.#source.latest?.config ?? {};
    let grant: Grant = { config, credentials, askedAt };
    return {
      latest: () => grant,
      renew: async () => {
        const now = this.#source.client.environment.now();
        const call = { route: `${TABLE_ROUTE}/credentials`, query: { planId: id } };
        const renewed = (await this.#ask(withCredentials, "GET", call))["storage-credentials"];
        if (renewed.length > 0) grant = { config, credentials: renewed, askedAt: now };
      },
    };
  }

  async #ask<T>(schema: z.ZodType<T>, method: RestCall["method"], call: Partial<RestCall>): Promise<T> {
    const rest = { ...call, headers: this.#source.delegation, isTentative: true };
    return readReply(schema, await this.#source.callWithToken(method, "plan a scan of", rest), this.#task);
  }

  #failure(reason: string): StorageError {
    return new StorageError(`Cannot ${this.#task}: ${reason}.`);
  }
}
