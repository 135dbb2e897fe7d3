import { isError } from "../../util/built-ins.js";
import { messageOf } from "../../util/errors.js";

/** What DuckDB reports beside its message when `errors_as_json` is set. */
interface Report {
  readonly exception_type: string;
  readonly exception_message: string;
  readonly error_subtype?: string;
  readonly name?: string;
  readonly errno?: string;
  readonly position?: string;
}

/**
 * A failure as DuckDB describes it, used as the `cause` of Varve's own error. The message can contain a user's values,
 * names and paths, so only the other fields are evidence of what failed.
 */
export class EngineError extends Error {
  /** DuckDB's name for the kind of exception, such as `Binder`, `Conversion`, `Invalid Input` or `IO`. */
  readonly type: string;
  /** Such as `COLUMN_NOT_FOUND`. */
  readonly subtype: string | undefined;
  /** The name of the column, function or type that could not be found. */
  readonly unknownName: string | undefined;
  /** The number of the operating system's error. */
  readonly errno: number | undefined;
  /** The offset in the statement of the part that failed. A failure to decode a file has none. */
  readonly position: number | undefined;

  constructor(thrown: unknown) {
    const report = reportOf(messageOf(thrown));
    super(report.exception_message);
    this.name = "EngineError";
    this.type = report.exception_type;
    this.subtype = report.error_subtype;
    this.unknownName = report.name;
    this.errno = report.errno === undefined ? undefined : Number(report.errno);
    this.position = report.position === undefined ? undefined : Number(report.position);
  }
}

/** What DuckDB reported, for an error that a session threw. */
export function engineErrorOf(error: unknown): EngineError | undefined {
  return isError(error) && error.cause instanceof EngineError ? error.cause : undefined;
}

/**
 * Parses DuckDB's error text. That is either the JSON report, or the exception's type followed by the report or a bare
 * message.
 */
function reportOf(text: string): Report {
  const [, type, rest = text] = /^(?:Failed to [a-z ]+: )?(?:([A-Za-z ]+) Error: |(?=\{))(.*)$/s.exec(text) ?? [];
  const report = parse(rest);
  // A user's own message can look like a report, but it cannot change the type that stands before it.
  if (!report || (type !== undefined && type !== report.exception_type))
    return { exception_type: type ?? "Unknown", exception_message: rest };
  if (report.exception_type !== "IO" || report.errno !== undefined) return report;
  // When a write fails on another thread, its report comes inside the message of a second one.
  const inner = /^Async write failed[^{]*(\{.*)$/s.exec(report.exception_message)?.[1];
  return inner === undefined ? report : { ...reportOf(inner), exception_type: "IO" };
}

function parse(text: string): Report | undefined {
  try {
    const report = JSON.parse(text) as Partial<Report> | null;
    const isReport = typeof report?.exception_type === "string" && typeof report.exception_message === "string";
    return isReport ? (report as Report) : undefined;
  } catch {
    return undefined;
  }
}
