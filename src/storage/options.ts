import { InputError } from "../util/errors.js";
import { checkKeys } from "../util/known-keys.js";
import { isText } from "../util/setting-checks.js";
import { checkAzureOptions, type AzureOptions } from "./azure/options.js";
import { checkGcsOptions, type GcsOptions } from "./gcs/options.js";
import { checkHdfsOptions, type HdfsOptions } from "./hdfs/options.js";
import { checkHttpsOptions, type HttpsOptions } from "./https/options.js";
import { checkS3Options, type S3Options } from "./s3/options.js";

export type { AwsCredentials, S3Encryption, S3Options } from "./s3/options.js";

/**
 * How to reach tables that are not on the local disk. Omitted settings come from each service's usual configuration.
 */
export interface StorageOptions {
  /** Settings for Amazon S3 and compatible servers. */
  readonly s3?: S3Options;
  /** Settings for Azure Blob Storage and Data Lake Storage. */
  readonly azure?: AzureOptions;
  /** Settings for Google Cloud Storage. */
  readonly gcs?: GcsOptions;
  /** Settings for HDFS. */
  readonly hdfs?: HdfsOptions;
  /** Settings for tables that are read from a web server. */
  readonly https?: HttpsOptions;
  /** Settings for the local cache of remote data files. */
  readonly cache?: CacheOptions;
  /**
   * The most requests that one table may have in flight. The default is 48, of which at most 24 may be downloads and 8
   * may be uploads of over 1 MiB.
   */
  readonly concurrency?: number;
  /** How long to wait for a reply, or for its next byte, in milliseconds. The default is 30,000. */
  readonly timeoutMs?: number;
  /** How many times a request is sent before a transient failure is reported. The default is 8. */
  readonly maxAttempts?: number;
  /**
   * @internal For a catalog whose credentials and settings differ from file to file, or from time to time. It gives the
   * same object while they are the same, and throws if the catalog forbids the request.
   */
  readonly accessTo?: (location: string, isDelete: boolean) => Access;
}

/** @internal How to reach some of a table's files. */
export interface Access {
  /** A location in the account or cluster that the options are for. */
  readonly root: string;
  readonly options: StorageOptions;
}

/** Settings for the disk cache, which holds local copies of remote data files. */
export interface CacheOptions {
  /**
   * The cache's folder. The default is `VARVE_CACHE_DIR`, or else a private folder in the system's temporary folder.
   *
   * The folder must be the user's own. That user's other processes share its copies.
   */
  readonly folder?: string;
  /**
   * The cache's size limit, in bytes. The default is `VARVE_CACHE_BYTES`, or else 2 GiB.
   *
   * A single large piece can exceed it, since a row group is always fetched whole, and an update, a delete or a merge
   * holds at least one whole file. With a `UV_THREADPOOL_SIZE` below 3, a SQL query or a write keeps all its files
   * until it ends.
   */
  readonly maxBytes?: number;
}

/** Validates the options. Error messages never quote a value, because any value may be a misplaced secret. */
export function checkStorageOptions(options: StorageOptions = {}): void {
  checkKeys(
    options,
    ["s3", "azure", "gcs", "hdfs", "https", "cache", "concurrency", "timeoutMs", "maxAttempts"],
    "storage",
  );
  const {
    s3 = {},
    azure = {},
    gcs = {},
    hdfs = {},
    https = {},
    cache = {},
    concurrency,
    timeoutMs,
    maxAttempts,
  } = options;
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
  checkGcsOptions(gcs);
  checkHdfsOptions(hdfs);
  checkHttpsOptions(https);
}
