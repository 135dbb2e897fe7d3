// The commits of a catalog-managed table that its catalog has ratified, but that are not yet in `_delta_log`.
//
// Invariant: the catalog alone says which version is the newest, and which staged file is each unpublished version. It
// forgets a commit once that is reported as published, so a report is made only after the copy is durable.
//
// Race: a commit can be published and forgotten between two requests. So the catalog is asked before the log is listed,
// and every version is then in the answer or in the listing.
//
// Specification: "Catalog-managed tables".

import { joinLocation } from "../../../storage/location.js";
import type { FailedAttempt } from "../../format.js";
import type { RecordOf, TableAction } from "./actions.js";
import { STAGED_FOLDER } from "./names.js";

/** What Delta needs from a catalog that manages one table. */
export interface ManagingCatalog {
  /** Undefined while the table is only staged. It throws if the table has been dropped or replaced. */
  tail(): Promise<LogTail | undefined>;
  /**
   * Asks for the proposal to be the next version. Version 0 creates the table. `backlog` means that the catalog takes
   * no commit until earlier ones are published. If it throws, the proposal was refused.
   */
  ratify(proposal: Proposal): Promise<LogTail | "backlog" | FailedAttempt>;
  /** Lets the catalog forget the commits up to this version. */
  reportPublished(version: number): Promise<LogTail>;
}

/** A catalog's answer about the end of a log. */
export interface LogTail {
  readonly newest: number;
  /** The names of the staged files of the last versions, oldest first, ending with `newest`. The rest are published. */
  readonly unpublished: readonly string[];
}

/** A commit whose file has been written. */
export interface Proposal {
  readonly version: number;
  /** The in-commit timestamp. */
  readonly timestamp: number;
  readonly file: { readonly name: string; readonly size: number; readonly modifiedAt: number };
  /** The commit's actions, apart from those on files. A catalog keeps its own copy of the table's definition. */
  readonly actions: readonly TableAction[];
  /** The metadata of the version before. Absent for version 0. */
  readonly previous?: RecordOf<"metaData">;
}

/** What one handle has heard from the catalog. Answers may arrive in any order, since each fact stays true. */
export class CatalogCommits {
  readonly catalog: ManagingCatalog;
  readonly #staged = new Map<number, string>();
  #published = 0;

  constructor(catalog: ManagingCatalog) {
    this.catalog = catalog;
  }

  /** Every version up to this one is published. */
  get published(): number {
    return this.#published;
  }

  /** Asks the catalog for the newest version. It is -1 while the table is only staged. */
  async newest(): Promise<number> {
    const tail = await this.catalog.tail();
    if (tail) this.learn(tail);
    return tail?.newest ?? -1;
  }

  learn({ newest, unpublished }: LogTail): void {
    const published = newest - unpublished.length;
    unpublished.forEach((name, index) => this.#staged.set(published + 1 + index, name));
    this.#published = Math.max(this.#published, published);
    for (const version of this.#staged.keys()) if (version <= this.#published) this.#staged.delete(version);
  }

  /** Undefined unless the version is ratified and unpublished. `folder` is the log's. */
  stagedLocation(folder: string, version: number): string | undefined {
    const name = this.#staged.get(version);
    return name && joinLocation(folder, STAGED_FOLDER, name);
  }
}
