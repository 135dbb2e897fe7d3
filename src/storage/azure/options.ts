/** For `abfss://` and `az://`. */
export interface AzureOptions {
  readonly endpoint?: string;
  /** A function is called before each request, so that it can renew the token. */
  readonly sasToken?: string | (() => Promise<string>);
}
