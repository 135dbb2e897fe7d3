import type { ScratchSpace } from "../../storage/scratch.js";
import { isSameColumn, ShapeChanged, type Shape } from "../shape/shape.js";
import type { SourceTable } from "./describe.js";
import { readLsn } from "./lsn.js";
import { BEGIN, columnsOf, COMMIT, commitTimeOf, DELETE, INSERT, RELATION, tableOf } from "./pgoutput.js";
import { TRUNCATE, truncatedTables, UPDATE, type SentColumn } from "./pgoutput.js";
import { Spool } from "./spool.js";

/** A batch takes no further transaction once it has this much. */
const FULL = { changes: 50_000, bytes: 8 * 2 ** 20 };
/** A transaction that takes a batch beyond this goes to disk. */
const MEMORY_BYTES = 2 * FULL.bytes;

export interface FollowedTable {
  readonly source: SourceTable;
  readonly shape: Shape;
  /** The copy already has the transactions that committed before this position. */
  readonly from: number;
}

/** The changes of whole source transactions, up to the position `end`. */
export interface ChangeBatch {
  /** By the table's id. */
  readonly spools: Map<number, Spool>;
  end: number;
  changes: number;
  bytes: number;
  /** When the first of the changes was committed, by the server's clock. */
  oldestCommit?: number;
}

/** Sorts the messages of a slot into batches. Postgres sends only committed transactions, whole and in order. */
export class Batcher {
  #batch: ChangeBatch = { spools: new Map(), end: 0, changes: 0, bytes: 0 };
  readonly #scratch: ScratchSpace;
  readonly #tables: ReadonlyMap<number, FollowedTable>;
  readonly #last: number;
  /**
   * The Relation messages that have not been compared with their table's shape yet. That waits for a change which the
   * copy needs, because a message that came with older changes may describe an older shape.
   */
  readonly #unchecked = new Map<number, SentColumn[]>();
  /** The partitioned table that was described last, if no change has come since. */
  #parent: FollowedTable | undefined;
  #transaction: { readonly position: number; readonly time: number } | undefined;
  #bytesInMemory = 0;

  /** Transactions that commit at `last` or later are left out. */
  constructor(scratch: ScratchSpace, tables: readonly FollowedTable[], last: number) {
    this.#scratch = scratch;
    this.#tables = new Map(tables.map((table) => [table.source.oid, table]));
    this.#last = last;
  }

  /** The position at which the batch ends, or undefined while it holds only part of a transaction. */
  get end(): number | undefined {
    return this.#transaction ? undefined : this.#batch.end;
  }

  get isFull(): boolean {
    const { changes, bytes, end } = this.#batch;
    return changes >= FULL.changes || bytes >= FULL.bytes || end >= this.#last;
  }

  take(): ChangeBatch {
    const batch = this.#batch;
    this.#batch = { spools: new Map(), end: batch.end, changes: 0, bytes: 0 };
    this.#bytesInMemory = 0;
    return batch;
  }

  /** Notes that every transaction that committed before the position has been sent. */
  reach(position: number): void {
    if (!this.#transaction) this.#batch.end = Math.max(this.#batch.end, Math.min(position, this.#last));
  }

  add(message: Buffer): void {
    if (this.#batch.end >= this.#last) return;
    switch (message[0]) {
      case BEGIN: {
        const position = readLsn(message, 1);
        if (position >= this.#last) this.reach(position);
        else this.#transaction = { position, time: commitTimeOf(message) };
        return;
      }
      case COMMIT:
        this.#transaction = undefined;
        return this.reach(readLsn(message, 10));
      case RELATION:
        return this.#describe(tableOf(message), columnsOf(message));
      case TRUNCATE:
        return truncatedTables(message).forEach((oid) => this.#truncate(oid));
      case INSERT:
      case UPDATE:
      case DELETE:
        return this.#change(tableOf(message), message);
    }
  }

  /**
   * Before a partition's first change, Postgres describes its table and then the partition. That is the only trace of a
   * partition that has come and gone since the catalog was read.
   */
  #describe(oid: number, columns: SentColumn[]): void {
    const [table, parent] = [this.#tables.get(oid), this.#parent];
    this.#unchecked.set(oid, columns);
    this.#parent = table?.source.isPartitioned ? table : undefined;
    if (parent && !table && !(oid in parent.shape.files) && this.#transaction!.position >= parent.from)
      throw new ShapeChanged(parent.source.name);
  }

  #change(oid: number, message: Buffer): void {
    if (!this.#admit(oid)) return;
    const { spools } = this.#batch;
    if (!spools.has(oid)) spools.set(oid, new Spool(this.#scratch));
    spools.get(oid)!.add(message);
    this.#batch.bytes += message.length;
    if ((this.#bytesInMemory += message.length) < MEMORY_BYTES) return;
    for (const spool of spools.values()) spool.spill();
    this.#bytesInMemory = 0;
  }

  #truncate(oid: number): void {
    if (!this.#admit(oid)) return;
    void this.#batch.spools.get(oid)?.discard();
    this.#batch.spools.set(oid, new Spool(this.#scratch, true));
  }

  /** Counts a change, and returns true, unless its table is not followed or the copy has it already. */
  #admit(oid: number): boolean {
    const [table, { position, time }] = [this.#tables.get(oid), this.#transaction!];
    this.#parent = undefined;
    if (!table || position < table.from) return false;
    const sent = this.#unchecked.get(oid);
    if (sent && !fits(sent, table.shape)) throw new ShapeChanged(table.source.name);
    if (sent) this.#unchecked.delete(oid);
    this.#batch.changes++;
    this.#batch.oldestCommit ??= time;
    return true;
  }
}

/** A change may be older than the columns that were added since the table was copied. */
function fits(sent: readonly SentColumn[], { columns, key, copiedColumns }: Shape): boolean {
  const isKnown = (column: SentColumn, index: number): boolean =>
    !!columns[index] && isSameColumn(columns[index], column);
  const hasKey = sent.every(({ name, identifies }) => identifies || (key.length > 0 && !key.includes(name)));
  return sent.length >= copiedColumns && sent.every(isKnown) && hasKey;
}
