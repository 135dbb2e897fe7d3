import { summaryOf } from "./error-summary.js";
import type { Emit, WarningCode } from "./events.js";

/** Each message is fixed, so that none can quote a secret or a row. */
const MESSAGES = {
  CHECKSUM_NOT_WRITTEN: "A version checksum could not be written. The table does without it.",
  CHECKPOINT_NOT_WRITTEN: "A checkpoint could not be written. Opening the table is slower until the next one.",
  HINT_NOT_WRITTEN: "The version hint could not be written. Other engines may see an older version.",
  OLD_METADATA_NOT_DELETED: "Old metadata files could not be deleted.",
  VACUUM_NOT_RECORDED: "The time of a vacuum could not be recorded, so the next maintenance will vacuum again.",
  ORPHAN_NOT_DELETED: "A file that no version needs could not be deleted. Vacuum deletes it later.",
  TEMP_FILE_NOT_DELETED: "A temporary file could not be deleted.",
  LOADED_FILE_CHANGED: "A file has changed since it was loaded, and was not loaded again. See changedFiles.",
  LOAD_RECORD_NOT_TIDIED: "Old parts of the record of loaded files could not be deleted. The next load deletes them.",
  RESULT_INCOMPLETE: "The call succeeded, but a part of its result could not be worked out.",
  UPLOAD_NOT_ABORTED:
    "A failed upload could not be aborted. The bucket keeps its parts until a lifecycle rule removes them.",
  CACHE_NOT_CLEANED: "Files could not be removed from the cache of remote files, which may grow past its limit.",
  CREDENTIALS_NOT_RENEWED: "The catalog did not renew the table's credentials. The old ones serve until they expire.",
  PLAN_NOT_CANCELLED: "The catalog could not be told that a scan plan is no longer needed.",
  COMMIT_NOT_CONFIRMED: "A commit was written, but the check that no cleanup ran beside it could not be made.",
  COMMIT_NOT_PUBLISHED: "The catalog ratified a commit, but it could not be published. The next commit publishes it.",
  METADATA_IGNORED: "A hint, checksum or other metadata file could not be read. The call did without it.",
  MAINTENANCE_FAILED: "Background maintenance failed. It is tried again after a pause.",
  SOURCE_NOT_CLOSED: "A source of rows failed when it was closed.",
  TURNS_UNAVAILABLE: "The files in _varve could not be used. Commits stay safe, but a writer may keep losing.",
  SPARK_NOT_RELEASED: "Spark could not be told to stop a job or to release its session.",
} satisfies Partial<Record<WarningCode, string>>;

/** A handler for `catch` that turns a failure into a warning. */
export function warnOf(
  emit: Emit | undefined,
  code: keyof typeof MESSAGES,
  table?: string,
): (error: unknown) => undefined {
  return (error) =>
    void emit?.({
      type: "warning",
      code,
      ...(table !== undefined && { table }),
      message: MESSAGES[code],
      error: summaryOf(error),
    });
}
