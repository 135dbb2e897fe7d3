import { proxyAdvice } from "../proxy/settings.js";
import { proxyFailure, refusal, RequestError, unanswered } from "../remote/service.js";
import type { BucketRules } from "./buckets.js";

interface SdkError extends Error {
  readonly code?: string;
  readonly $metadata?: { readonly httpStatusCode?: number; readonly requestId?: string };
  readonly $response?: { readonly headers?: Readonly<Record<string, string>>; readonly server?: URL };
  /** From `awsRequestHandler`, as in the response. */
  readonly server?: URL;
}

/** Transient errors that wrote nothing. The first means that another conditional write to the key is in progress. */
const RETRYABLE = ["ConditionalRequestConflict", "OperationAborted", "RequestTimeout", "RequestTimeTooSkewed"];

/** Advice to add to the message, by HTTP status. */
const ADVICE: Readonly<Record<number, string>> = {
  301: ". Set the bucket's region",
  403: ". Check the credentials and what they may do",
  501: ". The server lacks something that Varve needs, such as conditional writes",
};

export function statusOf(error: unknown): number | undefined {
  return (error as SdkError).$metadata?.httpStatusCode;
}

/**
 * Whether S3 itself says that there is no such file. Any other 404 may be a missing bucket, or a gateway that cannot
 * reach its server. The reply to a HEAD has no body to name the error, so a request id must show that S3 sent it.
 */
export function isMissing(error: unknown, method?: "HEAD"): boolean {
  const { name, $metadata } = error as SdkError;
  return method ? name === "NotFound" && $metadata?.requestId !== undefined : name === "NoSuchKey";
}

/** The rules that a bucket names when it refuses a request. */
export function rulesShownBy(error: unknown): BucketRules {
  const { name, message, $response } = error as SdkError;
  if (![301, 307, 400].includes(statusOf(error) ?? 0)) return {};
  const region = $response?.headers?.["x-amz-bucket-region"];
  // Amazon's error has a name that many others share.
  const needsChecksum = name === "MissingContentMD5" || (name === "InvalidRequest" && /Content-MD5/i.test(message));
  // The region becomes a part of a host name.
  return { ...(region && /^[a-z\d-]{1,63}$/.test(region) && { region }), ...(needsChecksum && { needsChecksum }) };
}

/**
 * Converts an SDK error. The server's message is left out, because some servers quote the access key or token in it.
 */
export function failureOf(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  const { name, code, message, $response, server } = error as SdkError;
  const status = statusOf(error);
  if (name === "CredentialsProviderError") {
    const advice = "Set storage.s3.credentials, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
    return refusal(`no AWS credentials were found. ${advice}`);
  }
  if (status === undefined)
    return proxyFailure(error) ?? unanswered(code, (message || (code ?? name)) + proxyAdvice(server));
  // The reply was cut off, or the server sent an error in the body after it had sent a success status.
  if (status < 300) return RequestError.of(undefined, `the reply was not whole (${name})`);
  // Only the body says what a status means, such as whether a 404 is a missing file.
  if (code === "ECONNRESET") return RequestError.of(undefined, `the reply of status ${status} was not whole`);
  const advice = (ADVICE[status] ?? "") + proxyAdvice($response?.server, status);
  const text = `the server answered ${status}${/^(Unknown(Error)?|Error|\d+)$/.test(name) ? "" : ` ${name}`}${advice}`;
  if (status === 409 || RETRYABLE.includes(name)) return new RequestError(text, { retryable: true, notApplied: true });
  return status === 501 ? refusal(text) : RequestError.of(status, text, $response?.headers?.["retry-after"]);
}
