import { isPlainObject } from "../../util/built-ins.js";
import { InputError } from "../../util/errors.js";
import { LONE_SURROGATE } from "../types/values.js";

/**
 * Your own description of a commit, which the history shows: a string, or an object whose values are strings.
 *
 * It holds up to 16,384 characters, and no name can start with `varve.`. On Delta it is the commit's `userMetadata`,
 * with an object stored as JSON. On Iceberg each name is a key of the snapshot's summary, and a string has the key
 * `user-metadata`. An Iceberg alteration or restore makes no snapshot, so only Varve shows its metadata, and only for
 * the last eight of them.
 */
export type UserMetadata = string | Readonly<Record<string, string>>;

/** The limit is low because Iceberg repeats the user metadata in every later metadata file. */
const MAX_LENGTH = 16_384;

export function isTextsByName(value: unknown): value is Record<string, string> {
  return isPlainObject(value) && Object.values(value).every((item) => typeof item === "string");
}

/** A copy that the caller cannot change while the write runs. Undefined if there is nothing to record. */
export function readUserMetadata(given: unknown): UserMetadata | undefined {
  if (given === undefined) return undefined;
  if (typeof given !== "string" && !isTextsByName(given))
    throw new InputError('userMetadata must be a text, or texts by name such as { job: "nightly" }.');
  const texts = typeof given === "string" ? [given] : Object.entries(given).flat();
  const length = texts.reduce((sum, text) => sum + text.length, 0);
  if (length > MAX_LENGTH) throw new InputError(`userMetadata has ${length} characters. The limit is ${MAX_LENGTH}.`);
  if (texts.some((text) => LONE_SURROGATE.test(text))) throw new InputError("userMetadata is not well-formed Unicode.");
  const names = typeof given === "string" ? texts : Object.keys(given);
  if (names.some((name) => name.startsWith("varve.")))
    throw new InputError('Neither userMetadata nor a name in it can start with "varve.", which Varve uses itself.');
  if (length === 0) return undefined;
  return typeof given === "string" ? given : { ...given };
}
