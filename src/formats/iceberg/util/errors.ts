import { ZodError } from "zod";
import { CorruptTableError, CorruptFileError, messageOf, VarveError } from "../../../util/errors.js";

/** Turns what a decoder threw into an error that names the file. */
export function corrupt(location: string, cause: unknown): VarveError {
  if (cause instanceof VarveError) return cause;
  const issue = cause instanceof ZodError ? cause.issues[0] : undefined;
  const reason = issue ? [issue.path.join("."), issue.message].filter(Boolean).join(": ") : messageOf(cause);
  return new CorruptTableError(`${location} is damaged: ${reason.replace(/\p{Cc}/gu, " ").slice(0, 300)}.`, {
    file: location,
    cause,
  });
}

export class MissingFileError extends CorruptFileError {
  constructor(location: string) {
    const advice = "If its snapshot has expired, read a newer one; otherwise restore the file.";
    super(location, `${location} is missing. ${advice}`, { missing: true });
  }
}
