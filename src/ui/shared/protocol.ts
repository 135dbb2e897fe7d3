// What the page asks its server, and what it is told. Times are in milliseconds since 1970.

/** Each question's answer. Its parameters are those of the page's own address. */
export interface Answers {
  tables: TableList;
  head: Head;
  summary: Summary;
  configuration: Configuration;
  alterations: Alterations;
  history: History;
  oldest: Version;
  size: Size;
  rows: Rows;
  changes: Rows;
  files: Files;
  check: Findings;
}

export type Question = keyof Answers;

/** What a failed question gives in place of its answer. */
export interface Failure {
  readonly message: string;
}

export interface TableList {
  /** Whether the command named one table. */
  readonly isOne: boolean;
  readonly tables: readonly { readonly name: string; readonly error?: string }[];
}

export interface Version {
  readonly version: number;
  /** What selects it in an address or a command: its snapshot id if it has one, and otherwise its number. */
  readonly at: string;
  readonly time: number;
}

export interface Head extends Version {
  readonly format: "delta" | "iceberg";
  /** The arguments that name the table on the command line. */
  readonly words: string;
  /** It changes whenever the table does. */
  readonly stamp: string;
}

export interface Size extends Version {
  readonly rows?: number;
  readonly files: number;
  readonly bytes: number;
}

export interface Summary extends Size {
  readonly format: Head["format"];
  readonly location: string;
  readonly operation?: string;
  readonly metadataFiles?: number;
  readonly metadataBytes?: number;
  readonly due: readonly { readonly task: string; readonly reason: string }[];
}

export interface Configuration {
  readonly comment?: string;
  readonly columns: readonly { readonly name: string; readonly type: string; readonly comment?: string }[];
  /** The protocol, features, partitioning and ordering, by their headings. */
  readonly layout: readonly Pair[];
  readonly properties: readonly Pair[];
}

export type Pair = readonly [name: string, value: string];

export interface Difference {
  readonly subject: string;
  readonly name: string;
  readonly before?: string;
  readonly after?: string;
}

export interface Alterations {
  /** The changes, newest first. `first` is the first version that has a change, and is absent if there is none yet. */
  readonly found: readonly { readonly first?: Version; readonly differences: readonly Difference[] }[];
  /** False if older versions were not looked at. */
  readonly isComplete: boolean;
}

export interface Commit extends Version {
  /** Identifies the commit. The version does not, since several commits may have the same one. */
  readonly key: string;
  /** False for a commit that made no version, as an Iceberg restore or alteration. */
  readonly isVersion: boolean;
  /** The `at` of the version that it was made from. */
  readonly parent?: string;
  readonly operation: string;
  readonly branch?: string;
  readonly restoredVersion?: number;
  readonly engine?: string;
  readonly rowsInserted?: number;
  readonly rowsUpdated?: number;
  readonly rowsDeleted?: number;
  /** All else that its writer recorded. */
  readonly details: readonly Pair[];
}

export interface History {
  readonly commits: readonly Commit[];
  readonly hasOlder: boolean;
  readonly refs: readonly Ref[];
}

/** A branch or a tag. */
export interface Ref {
  readonly name: string;
  readonly type: string;
  readonly at: string;
}

/** Exactly one value. A string is text; a number, a boolean or bytes are spelled out, since JSON would round or lose them. */
export type Cell =
  | null
  | string
  | { readonly spelled: string }
  | { readonly items: readonly Cell[] }
  | { readonly entries: readonly (readonly [key: Cell, value: Cell])[] };

export interface Rows {
  /** The version that was read. For changes, the later one. */
  readonly of: Version;
  readonly from?: Version;
  readonly columns: readonly { readonly name: string; readonly type?: string }[];
  readonly rows: readonly (readonly Cell[])[];
  readonly hasMore: boolean;
}

export interface Totals {
  readonly files: number;
  readonly bytes: number;
  /** Each is absent if the metadata does not tell. */
  readonly rows?: number;
  readonly rowsMasked?: number;
}

export interface Files extends Totals {
  readonly of: Version;
  /** The files of at least each size, and less than the next. */
  readonly sizes: readonly (Totals & { readonly least: number })[];
  readonly partitionCount: number;
  readonly medianPartitionBytes: number;
  /** The largest, in order. */
  readonly partitions: readonly (Totals & { readonly name: string })[];
  /** One page of the files. */
  readonly listed: readonly (Totals & { readonly name: string })[];
}

export interface Findings {
  readonly ok: boolean;
  readonly versionsChecked: number;
  readonly filesChecked: number;
  /** If the newest version is damaged: the last that is not, and a command that goes back to it if that can work. */
  readonly lastSound?: string;
  readonly restore?: string;
  readonly problemCount: number;
  readonly problems: readonly {
    readonly severity: "damage" | "warning";
    readonly file: string;
    readonly message: string;
    readonly remedy: string;
  }[];
}

export const PAGE_SIZE = 50;
/** The most commits that the page lists at once. */
export const MAX_COMMITS = 5000;
