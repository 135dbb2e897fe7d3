/** The parts of `abfss://container@account.dfs.core.windows.net/name`, or of `az://container/name`. */
export interface AzureAddress {
  readonly container: string;
  /** Empty for the container itself. */
  readonly name: string;
  readonly account: string | undefined;
  /** Such as `core.windows.net`. */
  readonly cloud: string | undefined;
}

const ADDRESS = /^(?:abfss?|az):\/\/([\w$-]+)(?:@([a-z0-9-]+)\.(?:dfs|blob)\.([a-z0-9.-]+))?(?:\/(.*))?$/is;

/**
 * Parses an Azure location. Returns undefined for any other location, and for one with a `.` or `..` segment, which a
 * URL would resolve to a different blob.
 */
export function addressOf(location: string): AzureAddress | undefined {
  const [, container, account, cloud, name = ""] = ADDRESS.exec(location) ?? [];
  if (container === undefined || /(^|[/\\])\.\.?([/\\]|$)/.test(name)) return undefined;
  return { container, name, account: account?.toLowerCase(), cloud: cloud?.toLowerCase() };
}
