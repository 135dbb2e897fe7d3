import { InputError } from "../util/errors.js";
import { checkKeys } from "../util/known-keys.js";
import { checkEndpoint, isText } from "../util/setting-checks.js";
import { checkAzureOptions, type AzureOptions } from "./azure/options.js";
import { checkHdfsOptions, type HdfsOptions } from "./hdfs/options.js";

/**
 * How to reach tables that are not on the local disk. Omitted settings come from each service's usual configuration.
 */
export interface StorageOptions {
  readonly s3?: S3Options;
  readonly azure?: AzureOptions;
  readonly hdfs?: HdfsOptions;
  readonly cache?: CacheOptions;
  /** The most requests in flight for one table. By default 16. */
  readonly concurrency?: number;
  /** The milliseconds without an answer, or without a further byte, after which a request is given up. By default 30,000. */
  readonly timeoutMs?: number;
  /** How often a request is sent before a transient failure is reported. By default 8. */
  readonly maxAttempts?: number;
}

/** For `s3://` and `s3a://`. */
export interface S3Options {
  /** By default `AWS_ENDPOINT_URL_S3`, `AWS_ENDPOINT_URL` or Amazon's. */
  readonly endpoint?: string;
  /** By default `AWS_REGION` or the profile's, else `us-east-1`. */
  readonly region?: string;
  /** By default the SDK's chain. A function is called again shortly before its credentials expire. */
  readonly credentials?: AwsCredentials | (() => Promise<AwsCredentials>);
  /** Puts the bucket in the path and not in the host name. By default true with an endpoint of your own. */
  readonly pathStyle?: boolean;
}

/** Keys for S3, or for signing the requests to a catalog. */
export interface AwsCredentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
  readonly expiration?: Date;
}

/** The local copies of remote data files. */
export interface CacheOptions {
  /** By default `VARVE_CACHE_DIR`, or a folder of the user's own in the system's temporary folder. */
  readonly folder?: string;
  /** By default `VARVE_CACHE_BYTES`, or 2 GiB. */
  readonly maxBytes?: number;
}

/** Validates the options. Error messages never quote a value, because any value may be a misplaced secret. */
export function checkStorageOptions(options: StorageOptions = {}): void {
  checkKeys(options, ["s3", "azure", "hdfs", "cache", "concurrency", "timeoutMs", "maxAttempts"], "storage");
  const { s3 = {}, azure = {}, hdfs = {}, cache = {}, concurrency, timeoutMs, maxAttempts } = options;
  checkKeys(cache, ["folder", "maxBytes"], "storage.cache");
  for (const [name, value] of Object.entries({
    concurrency,
    timeoutMs,
    maxAttempts,
    "cache.maxBytes": cache.maxBytes,
  })) {
    if (value !== undefined && !(Number.isSafeInteger(value) && value > 0))
      throw new InputError(`storage.${name} must be a whole number of at least 1.`);
  }
  if (cache.folder !== undefined && !isText(cache.folder)) throw new InputError("storage.cache.folder must be a path.");
  checkS3Options(s3);
  checkAzureOptions(azure);
  checkHdfsOptions(hdfs);
}

function checkS3Options(options: S3Options): void {
  checkKeys(options, ["endpoint", "region", "credentials", "pathStyle"], "storage.s3");
  const { endpoint, region, credentials, pathStyle = true } = options;
  checkEndpoint(endpoint, "storage.s3.endpoint");
  if (region !== undefined && !isText(region)) throw new InputError("storage.s3.region must be a region's name.");
  if (typeof pathStyle !== "boolean") throw new InputError("storage.s3.pathStyle must be true or false.");
  if (credentials === undefined || typeof credentials === "function") return;
  if (!isText(credentials?.accessKeyId) || !isText(credentials.secretAccessKey))
    throw new InputError("storage.s3.credentials must have an accessKeyId and a secretAccessKey, or be a function.");
}
