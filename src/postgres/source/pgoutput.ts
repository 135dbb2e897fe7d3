// The messages of pgoutput, version 1. See "Logical Replication Message Formats" in the manual of Postgres.
// A change is kept as its bytes until it is applied, so that a large transaction can wait on disk.
//
// Varve reads the messages itself, because `pg-logical-replication` drops a leading U+FEFF from a value, and confirms
// one byte more than it is told to.

import type { Datum } from "../../model/types/values.js";
import { UnsupportedError } from "../../util/errors.js";
import type { Column } from "../shape/shape.js";
import type { ValueReader } from "../shape/values.js";

const code = (letter: string): number => letter.charCodeAt(0);

export const [BEGIN, COMMIT, RELATION, TRUNCATE] = [code("B"), code("C"), code("R"), code("T")];
export const [INSERT, UPDATE, DELETE] = [code("I"), code("U"), code("D")];
const [NEW_ROW, TEXT, NULL, UNCHANGED] = [code("N"), code("t"), code("n"), code("u")];

/** Postgres counts time from the year 2000. */
export const EPOCH_MS = Date.UTC(2000, 0, 1);

export interface SentColumn extends Pick<Column, "name" | "typeId" | "modifier"> {
  /** Whether it is part of the replica identity. */
  readonly identifies: boolean;
}

/** The id of the table that a change or a description is about. */
export function tableOf(message: Buffer): number {
  return message.readUInt32BE(1);
}

export function commitTimeOf(begin: Buffer): number {
  return Number(begin.readBigInt64BE(9)) / 1000 + EPOCH_MS;
}

export function truncatedTables(message: Buffer): number[] {
  return Array.from({ length: message.readUInt32BE(1) }, (_, index) => message.readUInt32BE(6 + 4 * index));
}

export function columnsOf(relation: Buffer): SentColumn[] {
  // The names of the schema and the table come first, and then the kind of replica identity.
  let at = relation.indexOf(0, relation.indexOf(0, 5) + 1) + 4;
  return Array.from({ length: relation.readUInt16BE(at - 2) }, () => {
    const end = relation.indexOf(0, at + 1);
    const [identifies, name] = [relation[at] === 1, relation.toString("utf8", at + 1, end)];
    at = end + 9;
    return { name, identifies, typeId: relation.readInt32BE(end + 1), modifier: relation.readInt32BE(end + 5) };
  });
}

/** An insert, an update or a delete. */
export interface SourceChange {
  /** The old key, with null in the other columns, or the whole old row. An update that keeps its key may have none. */
  readonly before: Datum[] | undefined;
  readonly after: Datum[] | undefined;
  /** The columns of `after` whose large values were not sent, because they are unchanged. They are null there. */
  readonly missing: readonly number[];
}

const NONE: readonly number[] = [];

/** Reads one table's changes. A change from before a column was added has that column's `fill`. */
export class ChangeDecoder {
  readonly #readers: readonly ValueReader[];
  readonly #fills: readonly Datum[];
  #at = 0;
  #missing = NONE;

  constructor(readers: readonly ValueReader[], fills: readonly Datum[]) {
    this.#readers = readers;
    this.#fills = fills;
  }

  /** A page is whole messages, one after another. */
  decode(page: Buffer): SourceChange[] {
    const changes: SourceChange[] = [];
    for (this.#at = 0; this.#at < page.length;) {
      const start = this.#at;
      this.#at += 5;
      const before = page[this.#at] === NEW_ROW ? undefined : this.#row(page, undefined);
      const after = page[start] === DELETE ? undefined : this.#row(page, before);
      changes.push({ before, after, missing: this.#missing });
    }
    return changes;
  }

  #row(page: Buffer, before: Datum[] | undefined): Datum[] {
    const values = this.#fills.slice();
    const count = page.readUInt16BE(this.#at + 1);
    let [at, missing] = [this.#at + 3, NONE];
    for (let index = 0; index < count; index++) {
      const kind = page[at++];
      if (kind === TEXT) {
        const end = at + 4 + page.readUInt32BE(at);
        values[index] = this.#readers[index]!(page.toString("utf8", at + 4, end));
        at = end;
      } else if (kind === NULL) values[index] = null;
      else if (kind === UNCHANGED) {
        // Such a value is never null, so a null in the old row means that it was not sent there either.
        values[index] = before?.[index] ?? null;
        if (values[index] === null) missing = [...missing, index];
      } else throw new UnsupportedError(`Postgres sent a value of the unknown kind ${kind}.`);
    }
    this.#at = at;
    this.#missing = missing;
    return values;
  }
}
