import type { AzureOptions } from "./azure/options.js";
import type { HdfsOptions } from "./hdfs/options.js";

/** How to reach tables that are not on the local disk. What is left out comes from each ecosystem's usual places. */
export interface StorageOptions {
  readonly s3?: S3Options;
  readonly azure?: AzureOptions;
  readonly hdfs?: HdfsOptions;
  readonly cache?: CacheOptions;
  /** The most requests in flight for one table. By default 16. */
  readonly concurrency?: number;
  /** The milliseconds without an answer, or without a further byte, after which a request is given up. By default 30,000. */
  readonly timeout?: number;
  /** How often a request is sent before a passing failure is reported. By default 8. */
  readonly attempts?: number;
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

export interface AwsCredentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
  readonly expiration?: Date;
}

/** The local copies of remote data files. */
export interface CacheOptions {
  /** By default `VARVE_CACHE_DIR`, or `varve` in the user's cache folder. */
  readonly folder?: string;
  /** By default `VARVE_CACHE_BYTES`, or 2 GiB. */
  readonly maxBytes?: number;
}
