/** What Varve has learnt from a bucket's replies about how to send requests to it. */
export interface BucketRules {
  readonly region?: string;
  /** Each put must have a checksum, as under Object Lock. */
  readonly needsChecksum?: boolean;
}

/** By endpoint and bucket. A runtime remembers them for all its stores. */
export type KnownBuckets = Map<string, BucketRules>;

/** Whether a location is in a directory bucket (S3 Express) or an access point of one. Amazon reserves these suffixes. */
export function isInDirectoryBucket(location: string): boolean {
  return /^s3a?:\/\/[^/]+--xa?-s3(\/|$)/i.test(location);
}
