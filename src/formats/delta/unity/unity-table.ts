// Unity Catalog as the managing catalog of one table.
//
// Invariant: every answer that is used, and every change that is sent, is about the table with this id. Its name can
// pass to another table at any time.
//
// Specification: Unity Catalog's Managed Tables Specification.

import { UnsupportedError } from "../../../util/errors.js";
import { gone } from "../../catalog-errors.js";
import { RelocatedError } from "../../catalog.js";
import { CatalogError, statusOf } from "../../http/transport.js";
import type { LogTail, ManagingCatalog, Proposal } from "../log/catalog-commits.js";
import { isRefusal } from "./client.js";
import { isNoTable, SCHEMA, type NamedTable } from "./named-table.js";
import type { LoadedTable } from "./replies.js";
import { commitUpdates, createRequest } from "./requests.js";

const TABLE_ID = "io.unitycatalog.tableId";

/** The catalog answers 429 when it holds too many unpublished commits. To wait would not help. */
const isBacklog = (error: unknown): boolean => isRefusal(error, "ResourceExhaustedException");

export class UnityTable implements ManagingCatalog {
  readonly named: NamedTable;
  readonly id: string;
  readonly root: string;
  #isStaged: boolean;

  constructor(named: NamedTable, { id, location }: Pick<LoadedTable, "id" | "location">, isStaged = false) {
    this.named = named;
    this.id = id;
    this.root = location;
    this.#isStaged = isStaged;
  }

  /** Whether the table has an id and a folder, but has not been seen under its name. */
  get isStaged(): boolean {
    return this.#isStaged;
  }

  /** Throws unless the name still means this table. Undefined while the table is only staged. */
  async load(): Promise<LoadedTable | undefined> {
    const wasStaged = this.#isStaged;
    const loaded = await this.named.load();
    if (!loaded && !wasStaged) throw gone();
    return loaded && this.#own(loaded);
  }

  async tail(): Promise<LogTail | undefined> {
    const loaded = await this.load();
    return loaded && tailOf(loaded);
  }

  async ratify(proposal: Proposal): ReturnType<ManagingCatalog["ratify"]> {
    this.#assertKeepsId(proposal);
    try {
      return tailOf(await (proposal.version === 0 ? this.#create(proposal) : this.#commit(proposal)));
    } catch (error) {
      if (!(error instanceof CatalogError)) throw error;
      if (error.outcomeUnknown) return { outcome: "unknown", cause: error };
      if (isBacklog(error)) return "backlog";
      // Another commit has the version or another table has the name. The next load tells which.
      if (error.status === 409) return { outcome: "lost" };
      throw isNoTable(error) && proposal.version > 0 ? gone() : error;
    }
  }

  async reportPublished(version: number): Promise<LogTail> {
    const body = this.#update([{ action: "set-latest-backfilled-version", "latest-published-version": version }]);
    const call = { body, isTentative: true };
    return tailOf(this.#own(await this.named.callForTable("POST", "report the published commits of", call)));
  }

  async #create(proposal: Proposal): Promise<LoadedTable> {
    const body = createRequest(this.named.name[1], this.root, proposal);
    const call = { route: `${SCHEMA}/tables`, body };
    const created = await this.named.callForTable("POST", "create", call).catch(async (error: unknown) => {
      // A staging table becomes a table only once, so a request that was delivered twice is refused the second time.
      const found = statusOf(error) === 400 ? await this.named.load().catch(inDoubt) : undefined;
      if (found?.id === this.id) return found;
      throw error;
    });
    return this.#own(created);
  }

  async #commit(proposal: Proposal): Promise<LoadedTable> {
    const call = { body: this.#update(commitUpdates(proposal)), isFinal: isBacklog };
    return this.named.callForTable("POST", "commit to", call);
  }

  #update(updates: readonly object[]): object {
    return { requirements: [{ type: "assert-table-uuid", uuid: this.id }], updates };
  }

  #own(loaded: LoadedTable): LoadedTable {
    if (loaded.id !== this.id || loaded.location !== this.root) throw new RelocatedError(loaded.location);
    this.#isStaged = false;
    return loaded;
  }

  #assertKeepsId({ actions, previous }: Proposal): void {
    const metaData = actions.find((action) => action.kind === "metaData")?.record;
    if (metaData && previous && metaData.configuration?.[TABLE_ID] !== previous.configuration?.[TABLE_ID]) {
      throw new UnsupportedError(`The property ${TABLE_ID} ties the table to its catalog, and cannot be changed.`);
    }
  }
}

/** The reply may be the answer to a commit, so an error here leaves the request's outcome unknown. */
function tailOf({ tail }: LoadedTable): LogTail {
  if (tail) return tail;
  const message = "The catalog no longer manages the commits of this table. Open it again.";
  throw new CatalogError(message, { outcomeUnknown: true, retryable: false });
}

function inDoubt(error: unknown): never {
  throw new CatalogError((error as Error).message, { outcomeUnknown: true, retryable: false });
}
