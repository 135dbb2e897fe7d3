import { refusal, RequestError, unanswered } from "../remote/service.js";

interface SdkError extends Error {
  readonly code?: string;
  readonly $metadata?: { readonly httpStatusCode?: number; readonly requestId?: string };
  readonly $response?: { readonly headers?: Readonly<Record<string, string>> };
}

/** Refusals that do not last. The first says that another conditional write to the key is under way. */
const RETRYABLE = ["ConditionalRequestConflict", "OperationAborted", "RequestTimeout", "RequestTimeTooSkewed"];

/** What to do, where the name of the error does not say. */
const ADVICE: Readonly<Record<number, string>> = {
  301: ". Set the bucket's region",
  403: ". Check the credentials and what they may do",
  501: ". The server lacks something that Varve needs, such as conditional writes",
};

export function statusOf(error: unknown): number | undefined {
  return (error as SdkError).$metadata?.httpStatusCode;
}

/**
 * Whether S3 itself says that there is no such file. Any other 404 may be a missing bucket, or a gateway that has lost
 * its server. The reply to a HEAD has no body to name the error, so there a request id must show whose it is.
 */
export function isMissing(error: unknown, method?: "HEAD"): boolean {
  const { name, $metadata } = error as SdkError;
  return method ? name === "NotFound" && $metadata?.requestId !== undefined : name === "NoSuchKey";
}

/** The server's own text is left out, as some servers repeat the access key or the token in it. */
export function failureOf(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  const { name, code, message, $response } = error as SdkError;
  const status = statusOf(error);
  if (name === "CredentialsProviderError") {
    const advice = "Set storage.s3.credentials, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
    return refusal(`no AWS credentials were found. ${advice}`);
  }
  if (status === undefined) return unanswered(code, message || (code ?? name));
  // The reply broke off, or was an error sent under a status that had already gone out.
  if (status < 300) return RequestError.of(undefined, `the reply was not whole (${name})`);
  const text = `the server answered ${status}${/^(Unknown(Error)?|Error|\d+)$/.test(name) ? "" : ` ${name}`}${ADVICE[status] ?? ""}`;
  if (status === 409 || RETRYABLE.includes(name)) return new RequestError(text, { retryable: true, notApplied: true });
  return status === 501 ? refusal(text) : RequestError.of(status, text, $response?.headers?.["retry-after"]);
}
