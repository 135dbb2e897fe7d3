import { isError } from "../built-ins.js";
import { VarveError } from "../errors.js";

/** What an event says of an error. It leaves out the message, which may quote a value or a signed URL. */
export interface ErrorSummary {
  /** The error's class, such as `StorageError`. */
  readonly name: string;
  /** The `code` of an error that Varve raised. */
  readonly code?: string;
  /** The system's or the server's own word for the cause, such as `ENOSPC` or `AccessDenied`. */
  readonly reason?: string;
}

const MAX_CAUSES = 8;

export function summaryOf(error: unknown): ErrorSummary {
  const reason = reasonOf(error);
  return {
    name: wordOf(isError(error) ? error.name : undefined) ?? "Error",
    ...(error instanceof VarveError && { code: error.code }),
    ...(reason !== undefined && { reason }),
  };
}

/** The first code along the chain of causes that is not Varve's. The AWS SDK spells the field `Code`. */
function reasonOf(error: unknown): string | undefined {
  for (let depth = 0; depth < MAX_CAUSES && typeof error === "object" && error !== null; depth++) {
    const { code, Code, cause } = error as { code?: unknown; Code?: unknown; cause?: unknown };
    const reason = error instanceof VarveError ? undefined : wordOf(code ?? Code);
    if (reason !== undefined) return reason;
    error = cause;
  }
  return undefined;
}

/**
 * The value, if it is a short identifier. Anything else might be text from a row or a server, which no event may hold.
 */
function wordOf(value: unknown): string | undefined {
  return typeof value === "string" && /^[A-Za-z]\w{0,63}$/.test(value) ? value : undefined;
}
