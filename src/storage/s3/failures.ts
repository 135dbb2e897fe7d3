import { RequestError } from "../remote/service.js";

interface SdkError extends Error {
  readonly code?: string;
  readonly $metadata?: { readonly httpStatusCode?: number };
}

/** Refusals that do not last. The first says that another conditional write to the key is under way. */
const PASSING = ["ConditionalRequestConflict", "OperationAborted", "RequestTimeout", "RequestTimeTooSkewed"];

/** What to do, where the name of the error does not say. */
const ADVICE: Readonly<Record<number, string>> = {
  301: ". Set the bucket's region",
  403: ". Check the credentials and what they may do",
  501: ". The server lacks something that Varve needs, such as conditional writes",
};

export function statusOf(error: unknown): number | undefined {
  return (error as SdkError).$metadata?.httpStatusCode;
}

/** The server's own text is left out, as some servers repeat the access key or the token in it. */
export function failureOf(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  const { name, code, message } = error as SdkError;
  const status = statusOf(error);
  if (name === "CredentialsProviderError") {
    const advice = "Set storage.s3.credentials, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
    return new RequestError(`no AWS credentials were found. ${advice}`, { passing: false, refused: true });
  }
  if (status === undefined) {
    const neverSent = code === "ECONNREFUSED" || code === "ENOTFOUND";
    return new RequestError(message || (code ?? name), { passing: true, refused: neverSent });
  }
  // The reply broke off, or was an error sent under a status that had already gone out.
  if (status < 300) return RequestError.of(undefined, `the reply was not whole (${name})`);
  const text = `the server answered ${status}${/^(Unknown(Error)?|Error|\d+)$/.test(name) ? "" : ` ${name}`}${ADVICE[status] ?? ""}`;
  if (status === 409 || PASSING.includes(name)) return new RequestError(text, { passing: true, refused: true });
  return status === 501 ? new RequestError(text, { passing: false, refused: true }) : RequestError.of(status, text);
}
