import type { AwsCredentials } from "../storage/options.js";

/**
 * How to connect to a catalog. An option that does not apply to the chosen `type` is an error. Give at most one of
 * `token`, `oauth` and `sigv4`.
 *
 * Calls that are given the same object share one configuration and one token.
 */
export interface CatalogOptions {
  /**
   * The kind of catalog:
   *
   * - `rest` (the default): an Iceberg REST catalog.
   * - `sql`: Iceberg's JDBC catalog, in SQLite or Postgres.
   * - `unity`: Unity Catalog, which holds Delta tables.
   */
  readonly type?: "rest" | "sql" | "unity";
  /**
   * The catalog's address. For `rest` it is the URL without `/v1`, and for `unity` the URL without `/api`. For `sql` it
   * is `sqlite:PATH` or `postgres://USER@HOST/DATABASE`.
   *
   * A Postgres address can have `sslmode` and `sslrootcert`. No TLS is used unless `sslmode` asks for it. Unlike in
   * `psql`, `prefer` insists on it. For a schema other than the user's default, add `options=-csearch_path=SCHEMA`.
   */
  readonly uri: string;
  /**
   * For `rest` and `unity`, the name by which the service knows the catalog or warehouse to use. For `sql`, the folder
   * or URL under which new tables are created.
   */
  readonly warehouse?: string;
  /** For `sql`, the name of the catalog to use, since one database can hold several. The default is `default`. */
  readonly name?: string;
  /** For `rest`, the part of each request's path that follows `/v1/`. Most catalogs supply it themselves. */
  readonly prefix?: string;
  /** A bearer token, or a function that returns one. The function is called before every request. */
  readonly token?: string | (() => string | Promise<string>);
  /** OAuth2 client credentials, in place of a `token`. */
  readonly oauth?: OAuthOptions;
  /** For `rest`, signs each request with AWS credentials, as Amazon S3 Tables and AWS Glue require. */
  readonly sigv4?: SigV4Options;
  /** Extra HTTP headers to send with every request to the catalog. */
  readonly headers?: Readonly<Record<string, string>>;
  /**
   * For `rest`, the folder under which new tables are created, each in a subfolder named after its namespace and name.
   * By default the catalog chooses the location.
   */
  readonly baseLocation?: string;
  /**
   * Whether to ask the catalog for each table's storage credentials, and use them in place of your own. The default is
   * true.
   *
   * A catalog may instead sign each S3 request. `vacuum` and `check` then work only if it also signs listings. The
   * signer sees the headers that it signs, which include an encryption key of the type `custom`.
   *
   * The catalog's settings for new files, such as their encryption, tags and storage class, override your own whichever
   * credentials are used.
   */
  readonly vendedCredentials?: boolean;
  /**
   * The only folder on the local disk in which the catalog's tables may be stored. This stops a catalog from directing
   * Varve to other local files. By default a `rest` or `unity` catalog may use no local folder, a Postgres catalog may
   * use its `warehouse`, and a SQLite catalog may use any folder.
   */
  readonly localFolder?: string;
  /** How long to wait for a reply, or for a database lock, in milliseconds. The default is 30,000. */
  readonly timeoutMs?: number;
  /**
   * How many times a request that is safe to repeat is sent before a transient failure is reported. The default is 8.
   */
  readonly maxAttempts?: number;
}

/** OAuth2 client credentials, with which Varve obtains and renews its own tokens for a catalog. */
export interface OAuthOptions {
  /** The client's id. Leave it out for a catalog that needs only the secret. */
  readonly clientId?: string;
  /** The client's secret. */
  readonly clientSecret: string;
  /** The scope to request. The default is `catalog`, or `all-apis` for Unity Catalog. */
  readonly scope?: string;
  /**
   * The URL that issues tokens. The default is the catalog's `/v1/oauth/tokens`, or `/oidc/v1/token` for Unity Catalog.
   */
  readonly tokenUri?: string;
}

/** Settings for signing the requests to a catalog with AWS Signature Version 4. */
export interface SigV4Options {
  /** The name of the AWS service to sign for, such as `s3tables` or `glue`. The default is `execute-api`. */
  readonly service?: string;
  /** The AWS region of the catalog, such as `us-east-1`. */
  readonly region: string;
  /** The keys to sign with, or a function that returns them. By default the AWS SDK finds them in its usual places. */
  readonly credentials?: AwsCredentials | (() => Promise<AwsCredentials>);
}
