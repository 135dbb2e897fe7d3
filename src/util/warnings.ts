import { summaryOf } from "./error-summary.js";
import type { Emit, WarningCode } from "./events.js";

/** Each message is fixed, so that none can quote a secret or a row. */
const MESSAGES = {
  CHECKPOINT_NOT_WRITTEN: "A checkpoint could not be written. Opening the table is slower until the next one.",
  HINT_NOT_WRITTEN: "The version hint could not be written. Other engines may see an older version.",
  OLD_METADATA_NOT_DELETED: "Old metadata files could not be deleted.",
  ORPHAN_NOT_DELETED: "A file that no version needs could not be deleted. Vacuum deletes it later.",
  TEMP_FILE_NOT_DELETED: "A temporary file could not be deleted.",
  RESULT_INCOMPLETE: "The call succeeded, but a part of its result could not be worked out.",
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
