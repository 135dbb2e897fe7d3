import { InputError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import type { CommitOptions, MaintainOption, SignalOptions } from "../shared/options.js";
import type { DriftOptions } from "../statements/drift.js";
import { readUserMetadata } from "../../model/table/user-metadata.js";

/** How a writer groups rows into commits. */
export interface WriterOptions extends Pick<CommitOptions, "retry" | "userMetadata">, DriftOptions {
  /**
   * The background maintenance after this writer's commits. It overrides the handle's option. If neither is set, a
   * writer with a key uses `"compact"`. Closing the writer neither stops the maintenance nor waits for it.
   */
  readonly maintain?: MaintainOption;
  /**
   * How long a row waits for other rows to share its commit, in milliseconds. It also waits for any earlier commits. By
   * default 10, or 0 with a key.
   */
  readonly maxDelayMs?: number;
  /** The most rows in one commit, though a batch is never split. Default 8192, or 32,768 with a key. */
  readonly maxRows?: number;
  /** Roughly the most bytes in one commit, before compression. Default 4 MiB, or 32 MiB with a key. */
  readonly maxBytes?: number;
}

/** The options of a writer that updates and deletes rows by their key. */
export interface KeyedWriterOptions<
  Key extends string = string,
  Sequence extends string = string,
> extends WriterOptions {
  /**
   * The top-level columns that identify a row. They cannot be of a floating-point or nested type.
   *
   * No part of a key may be null. If an append or another engine has left a key in several rows, the next change to
   * that key replaces them all. A commit records only its net effect, so a row that was changed twice counts as one
   * update.
   */
  readonly key: readonly Key[];
  /**
   * A column that orders the changes to one key: a change never replaces a row with a higher value in it.
   *
   * An upsert that has no value in it is refused. A delete that has none deletes whatever is stored. A deleted key is
   * forgotten, so a later upsert inserts its row however old it is.
   */
  readonly sequenceBy?: Sequence;
}

/** The options of a keyed writer whose key is the table's identifier fields. */
export interface IdentifierWriterOptions<Sequence extends string = string> extends Omit<
  KeyedWriterOptions<string, Sequence>,
  "key"
> {
  /** Uses the table's identifier fields as the key. If those are changed later, the writer's commits fail. */
  readonly key: "identifierFields";
}

/** What `writer` takes, in any of its forms. */
export type AnyWriterOptions = Partial<KeyedWriterOptions> | IdentifierWriterOptions;

/** One change of a batch. A writer without a key adds the row of every `upsert`, and takes no `delete`. */
export type WriterChange<Input = Record<string, unknown>, Key = Record<string, unknown>> =
  { readonly upsert: Input; readonly delete?: undefined } | { readonly delete: Key; readonly upsert?: undefined };

/** How far each source has been read, by the source's name. An offset is a whole number from 0 to 2^53 - 1. */
export type Offsets = Readonly<Record<string, bigint | number>>;

/** The options of `apply`. */
export interface ApplyOptions extends SignalOptions {
  /**
   * The offset at which the batch ends in each source. The offsets are committed with the batch, and a batch whose
   * offsets are already stored is skipped.
   */
  readonly offsets?: Offsets;
  /**
   * The offset after which the batch starts in each source. The batch is refused unless these are the stored offsets.
   * For a source with no stored offset, give -1 or leave it out.
   *
   * By default a batch starts where this writer's previous batch ended, and the first batch at the offsets that
   * `table.offsets()` returned.
   *
   * If `table.offsets()` was never called on this handle, the first batch is not checked for overlap. To go on from
   * another place without this option, as after a rewind or a rebalance, make a new writer.
   */
  readonly from?: Readonly<Record<string, bigint | number | undefined>>;
}

const DEFAULTS = { maxDelayMs: 10, maxRows: 8192, maxBytes: 4 * 2 ** 20 };

/** A keyed commit costs much the same for few rows as for many, so rows gather while one runs, and need no timer. */
const KEYED_DEFAULTS = { maxDelayMs: 0, maxRows: 32_768, maxBytes: 32 * 2 ** 20 };

export type Limits = typeof DEFAULTS;

/** Checks the names of all the options, and the values of the limits. */
export function limitsOf(options: AnyWriterOptions): Limits {
  checkKeys(
    options,
    [...Object.keys(DEFAULTS), "retry", "userMetadata", "maintain", "key", "sequenceBy", "mergeSchema", "rescue"],
    "writer",
  );
  readUserMetadata(options.userMetadata);
  if (options.key === undefined && options.sequenceBy !== undefined) throw new InputError("sequenceBy needs a key.");
  const limit = (name: keyof Limits, least: number): number => {
    const value = options[name] ?? (options.key ? KEYED_DEFAULTS : DEFAULTS)[name];
    if (typeof value === "number" && value >= least && value < 2 ** 31) return value;
    throw new InputError(`${name} must be a number from ${least} to ${2 ** 31 - 1}.`);
  };
  return { maxDelayMs: limit("maxDelayMs", 0), maxRows: limit("maxRows", 1), maxBytes: limit("maxBytes", 1) };
}
