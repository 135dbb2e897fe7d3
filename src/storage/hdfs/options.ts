import { InputError, UnsupportedError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { checkEndpoint, checkSecret, isText } from "../../util/setting-checks.js";

/** Settings for HDFS, at `hdfs://`, `webhdfs://` and `swebhdfs://` locations. */
export interface HdfsOptions {
  /**
   * The name node's HTTP address, or a list of addresses if there are standby name nodes. By default the location's own
   * host. The port of an `hdfs://` location is not an HTTP port, so there the default is `VARVE_HDFS_ENDPOINT`, in
   * which commas separate several addresses.
   */
  readonly endpoint?: string | readonly string[];
  /**
   * The user to act as, on a cluster without Kerberos. The default is `HADOOP_USER_NAME`, or else this process's user.
   */
  readonly user?: string;
  /**
   * A delegation token, or a function that returns one. The function is called before each request. The default is
   * `VARVE_HDFS_DELEGATION_TOKEN`.
   *
   * On a cluster with Kerberos, fetch one with
   * `curl --negotiate -u : 'https://NAMENODE:9871/webhdfs/v1/?op=GETDELEGATIONTOKEN'`, and give its `urlString`.
   */
  readonly delegationToken?: string | (() => Promise<string>);
}

/** Validates the options. Error messages never quote a value, because it may be a secret. */
export function checkHdfsOptions(options: HdfsOptions): void {
  if (Object.keys(options ?? {}).some((key) => /kerberos|principal|keytab/i.test(key)))
    throw new UnsupportedError("Kerberos is not supported. Give storage.hdfs.delegationToken.");
  checkKeys(options, ["endpoint", "user", "delegationToken"], "storage.hdfs");
  const { endpoint, user, delegationToken } = options;
  const endpoints = [endpoint].flat();
  if (endpoints.length === 0) throw new InputError("storage.hdfs.endpoint must name at least one name node.");
  for (const each of endpoints) checkEndpoint(each, "storage.hdfs.endpoint");
  if (user !== undefined && !isText(user)) throw new InputError("storage.hdfs.user must be a user's name.");
  checkSecret(delegationToken, "storage.hdfs.delegationToken");
  if (user !== undefined && delegationToken !== undefined)
    throw new InputError("storage.hdfs takes a user or a delegationToken, which names its own user, but not both.");
}
