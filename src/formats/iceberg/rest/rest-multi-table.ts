import { UnsupportedError } from "../../../util/errors.js";
import { formatTableName } from "../../catalog.js";
import { CatalogError, statusOf } from "../../http/transport.js";
import { refsUnchanged } from "../metadata/updates.js";
import { loadAtOneMoment } from "../operations/one-moment.js";
import type {
  Edit,
  MetadataVersion,
  MultiCommitOutcome,
  MultiTableOperations,
  TableEdit,
  TableOperations,
} from "../operations/table-operations.js";
import { proposesIds } from "./assigned-ids.js";
import type { RestClient } from "./client.js";
import { RestCommit, TRANSACTION_ROUTE, transactionCall, type TableRequest } from "./rest-commit.js";
import type { TableSource } from "./table-source.js";

export interface RestTable extends TableOperations {
  /** Undefined if the table is seen to have moved on from `base`. */
  request(base: MetadataVersion | undefined, edit: Edit | undefined): Promise<TableRequest | undefined>;
}

/** For each catalog that does not list its routes: whether it was found to have `transactions/commit`. */
const HAS_ROUTE = new WeakMap<RestClient, boolean>();

/** Several tables of a REST catalog, through its route `transactions/commit`. */
export class RestMultiTable implements MultiTableOperations<RestTable> {
  readonly #source: TableSource;

  /** `source` is any table of the catalog. */
  constructor(source: TableSource) {
    this.#source = source;
  }

  async canCommit(): Promise<boolean> {
    const { client } = this.#source;
    return (await client.offers("POST", TRANSACTION_ROUTE)) ?? HAS_ROUTE.get(client) ?? this.#tryRoute();
  }

  /** Without the route, no commit changes two tables, so the extra requests of `loadAtOneMoment` are skipped. */
  async load(tables: readonly RestTable[]): Promise<(MetadataVersion | undefined)[]> {
    const { client } = this.#source;
    const mayHaveRoute = (await client.offers("POST", TRANSACTION_ROUTE)) ?? HAS_ROUTE.get(client) ?? true;
    return mayHaveRoute ? loadAtOneMoment(tables) : Promise.all(tables.map((table) => table.load()));
  }

  async commit(tables: readonly TableEdit<RestTable>[]): Promise<MultiCommitOutcome> {
    const requests = await Promise.all(tables.map(({ operations, base, edit }) => operations.request(base, edit)));
    if (!requests.every((request) => request !== undefined)) return { outcome: "lost" };
    // A commit whose ids the catalog changes has to be taken back, which could not be done for all its tables.
    const altered = requests.find(({ request }) => proposesIds(request));
    if (altered && requests.filter(({ edit }) => edit).length > 1) {
      throw new UnsupportedError(
        `In a REST catalog, a transaction that changes the columns or partitioning of ` +
          `${formatTableName(altered.source.name)} cannot write to another table. Nothing was committed.`,
      );
    }
    return new RestCommit(requests).publish();
  }

  /** Sends a transaction with no updates. The specification has the route by default, but older servers lack it. */
  async #tryRoute(): Promise<boolean> {
    const source = this.#source;
    const request = { requirements: refsUnchanged(source.latest!.version.metadata, []), updates: [] };
    const refusal = await source.client.call({ ...transactionCall([{ source, request }]), isTentative: true }).then(
      () => undefined,
      (error: unknown) => error,
    );
    const status = statusOf(refusal);
    // A user who may only read is refused either way. Such a user makes no commit that would need the route.
    if (status === 403) return true;
    const isAboutTable = status === 409 || (refusal instanceof CatalogError && refusal.type === "NoSuchTableException");
    const hasRoute = refusal === undefined || isAboutTable;
    if (!hasRoute && ![400, 404, 405, 406, 501].includes(status ?? 0)) throw refusal as Error;
    HAS_ROUTE.set(source.client, hasRoute);
    return hasRoute;
  }
}
