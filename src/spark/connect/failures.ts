import { unescape } from "node:querystring";
import { isUint8Array } from "../../util/built-ins.js";
import {
  ConflictError,
  CorruptTableError,
  InputError,
  StorageError,
  UnsupportedError,
  type VarveError,
} from "../../util/errors.js";
import { withoutSecrets, type SparkAddress } from "./address.js";
import { errorInfoOf, type ErrorInfo, type Thrown } from "./messages.js";

/** How a gRPC call ended. */
export interface Status {
  readonly code: number;
  readonly details: string;
  readonly metadata?: { get(key: string): readonly (string | Buffer)[] };
}

const [PERMISSION_DENIED, UNIMPLEMENTED, UNAUTHENTICATED] = [7, 12, 16];
const MAX_MESSAGE_LENGTH = 600;

const leftInDoubt = new WeakSet<object>();

/** Whether a write that failed with this error may still have been committed, or may yet be. */
export function isInDoubt(error: unknown): boolean {
  return typeof error === "object" && error !== null && leftInDoubt.has(error);
}

/** Marks an error for `isInDoubt`. */
export function outcomeUnknown(error: VarveError): VarveError {
  leftInDoubt.add(error);
  return error;
}

/** `isLoaded` says whether the file that Spark was reading is one to be loaded, rather than a table's. */
type Kind = readonly [signature: RegExp, make: (message: string, isLoaded: boolean) => VarveError];

const input = (message: string): VarveError => new InputError(message);

/** The kinds of failure. The first whose pattern matches any of the strings from `signaturesOf` decides the error. */
const KINDS: readonly Kind[] = [
  [/^CommitStateUnknownException$/, (message) => outcomeUnknown(new StorageError(message))],
  [/^OPERATION_CANCELED|^SQLSTATE 42501/, (message) => new StorageError(message)],
  [
    /^(DELTA_CONCURRENT|DELTA_(METADATA|PROTOCOL)_CHANGED|DeltaConcurrentModificationException|CommitFailedException|ValidationException: (Found (new )?conflicting|Missing required files))/,
    (message) => new ConflictError(message),
  ],
  [
    /^(TABLE_OR_VIEW_NOT_FOUND|DELTA_(MISSING_DELTA_TABLE|TABLE_NOT_FOUND|PATH_DOES_NOT_EXIST)|NoSuchTableException)/,
    (message) => new InputError(`${message} Spark must reach the table where Varve does.`, { code: "TABLE_NOT_FOUND" }),
  ],
  [
    /^(DELTA_VERSION_NOT_FOUND|VersionNotFoundException|(IllegalArgument|Validation)Exception: Cannot find snapshot)/,
    (message) => new InputError(message, { code: "VERSION_NOT_FOUND" }),
  ],
  [/^(MALFORMED_(CSV_)?RECORD|SQLSTATE 2[123])/, input],
  [
    /^(FAILED_READ_FILE\.CANNOT_READ_FILE_FOOTER|(TProtocol|ParquetDecoding|Checksum)Exception$|RuntimeException: org\.apache\.iceberg\.parquet\.ParquetIO\$)/,
    (message, isLoaded) =>
      isLoaded
        ? input(message)
        : new CorruptTableError(`${message} A deep check of the table names each damaged file.`),
  ],
  [
    /^([A-Z_.]*UNSUPPORTED|UnsupportedOperationException$|SQLSTATE 0A|CATALOG_NOT_FOUND|CatalogNotFoundException|ValidationException: Cannot delete file where some, but not all)/,
    (message) => new UnsupportedError(message),
  ],
  [/^((InvariantViolation|Analysis|IllegalArgument)Exception$|SQLSTATE 42)/, input],
  // These mean that a task failed. A commit never runs inside a task, so the outcome is not in doubt.
  [
    /^(SparkException: Job aborted due to stage failure|FAILED_READ_FILE|TASK_WRITE_FAILED)/,
    (message) => new StorageError(message),
  ],
];

/**
 * The strings that identify an exception: its classes, its error condition and its SQLSTATE. Iceberg uses one class and
 * no condition for several failures, so the fixed words that start its message count too. A user's data comes only
 * after those words.
 */
function signaturesOf({ classes, text, condition }: Thrown): string[] {
  const names = classes.map((name) => name.slice(name.lastIndexOf(".") + 1));
  return [
    ...names,
    ...(condition?.name ? [condition.name, `SQLSTATE ${condition.sqlState}`] : [`${names[0]}: ${text}`]),
  ];
}

/** Reads the error report in the gRPC trailer, which only Spark itself sends. Without one, the connection failed. */
function reportOf({ metadata }: Status): ErrorInfo | undefined {
  const trailer = metadata?.get("grpc-status-details-bin")[0];
  return isUint8Array(trailer) ? errorInfoOf(trailer) : undefined;
}

/** The id under which the server keeps a failure's causes. */
export function failureId(status: Status): string | undefined {
  return reportOf(status)?.facts.errorId;
}

/** The files and folders that Spark is to load, and the one that the failed statement was opening, if any. */
interface Inputs {
  readonly loaded: readonly string[];
  readonly opening?: string | undefined;
}

/**
 * Varve's error for a failed call. It has no cause, as gRPC's own error carries the call's headers.
 * `causes` runs from the outermost exception inwards.
 */
export function failureOf(
  status: Status,
  address: SparkAddress,
  causes: readonly Thrown[] = [],
  { loaded, opening }: Inputs = { loaded: [] },
): VarveError {
  const { code, details } = status;
  const server = `Spark at ${address.authority}`;
  const shown = (text: string): string => withoutTrace(withoutSecrets(text, address));
  if (code === UNAUTHENTICATED || code === PERMISSION_DENIED)
    return new StorageError(`${server} refused access: ${shown(details)} Check the token in the address.`);
  if (code === UNIMPLEMENTED)
    return new UnsupportedError(`${server} is no Connect server of Spark 4: ${shown(details)}`);
  const report = reportOf(status);
  if (!report) return outcomeUnknown(new StorageError(`The connection to ${server} failed: ${shown(details)}`));

  const { errorClass: name = "", sqlState = "" } = report.facts;
  const outermost = { classes: [report.exception], text: details, condition: { name, sqlState, parameters: {} } };
  const chain: readonly Thrown[] = causes.length > 0 ? causes : [outermost];
  const raised = chain.find(({ condition }) => condition?.name === "USER_RAISED_EXCEPTION");
  if (raised)
    return new InputError(oneLine(withoutSecrets(raised.condition!.parameters.errorMessage ?? raised.text, address)));

  const reading = chain.find(({ condition }) => condition?.name.startsWith("FAILED_READ_FILE"));
  // The outer exceptions say only that a task failed, unless they name the file that it was reading.
  const said = [...new Set([reading ?? chain.at(-1)!, chain.at(-1)!])].map(({ text }) => shown(text)).join(" ");
  const path = reading?.condition!.parameters.path;
  const isLoaded = opening !== undefined || (path !== undefined && loaded.some((it) => isWithin(path, it)));
  const signatures = chain.flatMap(signaturesOf);
  const [, make] = KINDS.find(([kind]) => signatures.some((signature) => kind.test(signature))) ?? [];
  // A failure of no known kind, such as the store's, may have come in the middle of the commit.
  return (
    make?.(`${opening === undefined ? "" : `Cannot open ${opening}. `}Spark says: ${said}`, isLoaded) ??
    outcomeUnknown(new StorageError(`${server} failed: ${said}`))
  );
}

/** Spark's path for a file is percent-encoded in some of its errors, and not in others. */
function isWithin(path: string, location: string): boolean {
  return [path, unescape(path)].some((spelled) => `${pathOf(spelled)}/`.startsWith(`${pathOf(location)}/`));
}

/** Spark spells a location's scheme in its own way. */
function pathOf(location: string): string {
  return location.replace(/^(?:[a-z][a-z\d+.-]*:)?\/*|\/+$/gi, "");
}

/** The message without the stack trace, SQL or query plan that follows it. */
function withoutTrace(details: string): string {
  return oneLine(details.split(/\n(?:\tat |== SQL|')|;\n/)[0]!);
}

function oneLine(text: string): string {
  const line = text.replace(/[\p{Cc}\s]+/gu, " ").trim();
  return line.length > MAX_MESSAGE_LENGTH ? `${line.slice(0, MAX_MESSAGE_LENGTH)}...` : line.replace(/\.?$/, ".");
}
