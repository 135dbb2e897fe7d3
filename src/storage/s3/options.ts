import { InputError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { checkBoolean, checkEndpoint, isText } from "../../util/setting-checks.js";

/** Settings for Amazon S3 and compatible servers, at `s3://` and `s3a://` locations. */
export interface S3Options {
  /** The server's URL. The default is `AWS_ENDPOINT_URL_S3`, then `AWS_ENDPOINT_URL`, and otherwise Amazon S3. */
  readonly endpoint?: string;
  /** The bucket's region. The default is `AWS_REGION`, then the AWS profile's region, and otherwise `us-east-1`. */
  readonly region?: string;
  /**
   * The keys to sign with, or a function that returns them. The function is called again shortly before its keys
   * expire. By default the AWS SDK finds them in its usual places.
   */
  readonly credentials?: AwsCredentials | (() => Promise<AwsCredentials>);
  /**
   * Whether the bucket's name goes in the URL's path instead of its host. The default is true for a custom endpoint.
   */
  readonly pathStyle?: boolean;
  /** How the server encrypts new files. By default the bucket's own setting applies. */
  readonly encryption?: S3Encryption;
  /**
   * Whether you agree to pay for the requests, as a Requester Pays bucket demands. The default is true only if
   * `AWS_REQUEST_PAYER` is `requester`.
   */
  readonly requesterPays?: boolean;
  /** @internal What a catalog asks every new file to have. */
  readonly newFiles?: S3NewFiles;
  /** @internal Has a catalog sign each request, in place of `credentials`. */
  readonly sign?: S3Signer;
}

/** Server-side encryption. The types have the names that Iceberg gives them in `s3.sse.type`. */
export interface S3Encryption {
  /**
   * `s3` uses keys that S3 manages, `kms` a KMS key, `dsse-kms` a KMS key with two layers of encryption, and `custom` a
   * key that you supply (SSE-C).
   */
  readonly type: "s3" | "kms" | "dsse-kms" | "custom";
  /** The id or ARN of the KMS key. For `custom`, it is the key itself, 32 bytes in base64, and reading needs it too. */
  readonly key?: string;
}

/** Keys for S3, or for signing the requests to a catalog. */
export interface AwsCredentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  /** The token that comes with temporary keys. */
  readonly sessionToken?: string;
  /** When temporary keys expire. A function that returned them is called again shortly before then. */
  readonly expiration?: Date;
}

/** @internal */
export interface S3NewFiles {
  readonly acl?: string;
  readonly storageClass?: string;
  readonly tags?: readonly (readonly [string, string])[];
}

/** @internal */
export type S3Signer = (
  request: S3Request & { readonly method: string; readonly region: string },
) => Promise<S3Request>;

/** @internal */
export interface S3Request {
  readonly uri: string;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
}

/** Validates the options. Error messages never quote a value, because it may be a secret. */
export function checkS3Options(options: S3Options): void {
  checkKeys(options, ["endpoint", "region", "credentials", "pathStyle", "encryption", "requesterPays"], "storage.s3");
  const { endpoint, region, credentials, pathStyle = true, encryption, requesterPays = false } = options;
  checkEndpoint(endpoint, "storage.s3.endpoint");
  if (region !== undefined && !isText(region)) throw new InputError("storage.s3.region must be a region's name.");
  checkBoolean(pathStyle, "storage.s3.pathStyle");
  checkBoolean(requesterPays, "storage.s3.requesterPays");
  if (encryption !== undefined) {
    checkKeys(encryption, ["type", "key"], "storage.s3.encryption");
    const fault = encryptionFault(encryption);
    if (fault) throw new InputError(`storage.s3.encryption.${fault}.`);
  }
  if (credentials === undefined || typeof credentials === "function") return;
  if (!isText(credentials?.accessKeyId) || !isText(credentials.secretAccessKey))
    throw new InputError("storage.s3.credentials must have an accessKeyId and a secretAccessKey, or be a function.");
}

/** What is wrong with these settings, in words that start with the name of the wrong one. */
export function encryptionFault({ type, key }: { readonly type: string; readonly key?: string }): string | undefined {
  const matches = (pattern: RegExp): boolean => typeof key === "string" && pattern.test(key);
  switch (type) {
    case "s3":
      return key === undefined ? undefined : "key cannot be used with the type s3";
    case "kms":
    case "dsse-kms":
      return key === undefined || matches(/^[\x21-\x7e]+$/) ? undefined : "key must be the id or ARN of a KMS key";
    case "custom":
      return matches(/^[A-Za-z\d+/]{43}=$/) ? undefined : "key must be 32 bytes in base64";
    default:
      return "type must be s3, kms, dsse-kms or custom";
  }
}
