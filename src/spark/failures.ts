import { ConflictError, InputError, StorageError, UnsupportedError, type VarveError } from "../model/errors.js";
import { withoutSecrets, type Address } from "./address.js";

/** How a gRPC call ended. */
export interface Status {
  readonly code: number;
  readonly details: string;
  readonly metadata?: { get(key: string): readonly (string | Buffer)[] };
}

const [PERMISSION_DENIED, UNIMPLEMENTED, UNAUTHENTICATED] = [7, 12, 16];
const MAX_MESSAGE_LENGTH = 600;

const leftInDoubt = new WeakSet<object>();

/** Whether a write that failed so may still have been committed, or may yet be. */
export function isInDoubt(error: unknown): boolean {
  return typeof error === "object" && error !== null && leftInDoubt.has(error);
}

/** Marks an error for `isInDoubt`. */
export function inDoubt(error: VarveError): VarveError {
  leftInDoubt.add(error);
  return error;
}

type Kind = readonly [sign: RegExp, make: (message: string) => VarveError];

/** The first whose sign is in the exception's class, condition or SQLSTATE decides. */
const KINDS: readonly Kind[] = [
  [/CommitStateUnknown/, (message) => inDoubt(new StorageError(message))],
  [/OPERATION_CANCELED/, (message) => new StorageError(message)],
  [
    /DELTA_CONCURRENT|DELTA_(METADATA|PROTOCOL)_CHANGED|delta\.exceptions\.Concurrent|CommitFailedException|Found (new )?conflicting|Missing required files/,
    (message) => new ConflictError(message),
  ],
  [
    /TABLE_OR_VIEW_NOT_FOUND|DELTA_(MISSING_DELTA_TABLE|TABLE_NOT_FOUND|PATH_DOES_NOT_EXIST)|NoSuchTable/,
    (message) => new InputError(`${message} Spark must reach the table where Varve does.`, { code: "TABLE_NOT_FOUND" }),
  ],
  [
    /DELTA_VERSION_NOT_FOUND|VersionNotFound|Cannot find snapshot/,
    (message) => new InputError(message, { code: "VERSION_NOT_FOUND" }),
  ],
  [
    /UNSUPPORTED|UnsupportedOperation|Cannot find catalog plugin|where some, but not all|"0A...|SQLSTATE: 0A/,
    (message) => new UnsupportedError(message),
  ],
  [
    /USER_RAISED|MALFORMED_(CSV_)?RECORD|CANNOT_READ_FILE_FOOTER|InvariantViolation|AnalysisException|IllegalArgument|SQLSTATE: (2[123]|42)/,
    (message) => new InputError(message),
  ],
  // A commit is no part of a stage.
  [/Job aborted due to stage failure|FAILED_READ_FILE/, (message) => new StorageError(message)],
];

/** Only Spark itself describes a failure in this trailer. Without it, the call broke on the way. */
function reportOf({ metadata }: Status): string | undefined {
  return metadata?.get("grpc-status-details-bin")[0]?.toString();
}

/** The id under which the server keeps a failure's causes. */
export function failureId(status: Status): string | undefined {
  return /errorId..([\da-f-]{36})/s.exec(reportOf(status) ?? "")?.[1];
}

/** Varve's error for a failed call. It has no cause, as gRPC's own error carries the call's headers. */
export function failureOf(status: Status, address: Address, rootCause = ""): VarveError {
  const { code, details } = status;
  const server = `Spark at ${address.authority}`;
  const said = [...new Set([details, rootCause || details].map((text) => gist(withoutSecrets(text, address))))].join(
    " ",
  );
  if (code === UNAUTHENTICATED || code === PERMISSION_DENIED)
    return new StorageError(`${server} refused access: ${said} Check the token in the address.`);
  if (code === UNIMPLEMENTED) return new UnsupportedError(`${server} is no Connect server of Spark 4: ${said}`);
  const report = reportOf(status);
  if (report === undefined) return inDoubt(new StorageError(`The connection to ${server} failed: ${said}`));
  const refusal = /\[USER_RAISED_EXCEPTION\] (.*?)(?: SQLSTATE: P0001|$)/.exec(said)?.[1];
  if (refusal !== undefined) return new InputError(refusal);
  const signs = `${details} ${rootCause} ${report}`;
  const [, make] = KINDS.find(([sign]) => sign.test(signs)) ?? [];
  // A failure of no known kind, such as the store's, may have come in the middle of the commit.
  return make?.(`Spark says: ${said}`) ?? inDoubt(new StorageError(`${server} failed: ${said}`));
}

/** Without the stack trace or query plan that follows. */
function gist(details: string): string {
  const [start = ""] = details.split(/\n(?:\tat |== SQL|')|;\n/);
  const line = start.replace(/[\p{Cc}\s]+/gu, " ").trim();
  return line.length > MAX_MESSAGE_LENGTH ? `${line.slice(0, MAX_MESSAGE_LENGTH)}...` : line.replace(/\.?$/, ".");
}
