// Which requests go through a proxy. The variables have no standard, so they are read as curl reads them. The packages
// that do this leave out subdomains or ranges of addresses, and would send to the proxy what other tools do not.

import { BlockList, isIP } from "node:net";
import { proxyError, remedyFor } from "./failures.js";

/**
 * This machine, the clouds' metadata services and private networks. A company's proxy cannot reach them, and many a
 * `NO_PROXY` forgets them.
 */
const LOCAL_HOSTS = [
  ...["localhost", "local", "internal"],
  ...["0.0.0.0", "127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16"],
  ...["::1", "fc00::/7", "fe80::/10"],
];

/**
 * Which hosts are reached through the proxy. Unless this is set, the usual variables are ignored: they are often meant
 * for other programs, and a store that is reached directly may be out of the proxy's reach.
 */
export function proxyMode(): "remote" | "all" | "none" | undefined {
  const mode = process.env.VARVE_PROXY || undefined;
  if (mode === undefined || mode === "remote" || mode === "all" || mode === "none") return mode;
  throw badSetting("VARVE_PROXY must be remote, all or none");
}

/** The proxy that the environment names for a request, if any. */
export function proxyFor(url: URL): URL | undefined {
  const name = variableFor(url);
  if (name === undefined || bypassesProxy(url, proxyMode())) return undefined;
  const text = variable(name)!;
  const address = text.includes("://") ? text : `http://${text}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return checked(new URL(address), name);
  // This variable usually names a SOCKS proxy, for the programs that speak it.
  if (name === "all_proxy") return undefined;
  // The value is not quoted, because it may hold a password.
  throw badSetting(`${name.toUpperCase()} must be an http or https URL. VARVE_PROXY=none has Varve ignore it`);
}

/** After an unescaped `/`, `?` or `#`, the user and the start of the password would be taken for the host and port. */
function checked(proxy: URL, name: string): URL {
  const hasStrayPercent = /%(?![\da-f]{2})/i.test(`${proxy.username}:${proxy.password}`);
  if (!hasStrayPercent && !(proxy.pathname + proxy.search + proxy.hash).includes("@")) return proxy;
  throw badSetting(`the user and password in ${name.toUpperCase()} must be percent-encoded`);
}

/**
 * Sentences to add to the message of a failure that may be the proxy's and not the server's, or else "". `status` is
 * undefined if no reply came. Inside a tunnel, every reply is the server's.
 */
export function proxyAdvice(url: URL | undefined, status?: number): string {
  if (url === undefined) return "";
  const name = variableFor(url);
  if (name && status === undefined && proxyMode() === undefined && !bypassesProxy(url, "remote"))
    return `. To go through the proxy in ${name.toUpperCase()}, set VARVE_PROXY=remote`;
  const mayBeProxy =
    status === undefined || (url.protocol === "http:" && (status === 403 || status === 407 || status >= 500));
  const proxy = mayBeProxy ? proxyFor(url) : undefined;
  return proxy ? `. The request went through the proxy ${proxy.host}. ${remedyFor(status)}` : "";
}

/** Whether a request must go straight to its server, whichever proxy is named. */
export function bypassesProxy(url: URL, mode: ReturnType<typeof proxyMode>): boolean {
  if (mode === undefined || mode === "none") return true;
  const host = url.hostname.replace(/^\[|[\].]$/g, "");
  const port = url.port || (url.protocol === "https:" ? "443" : "80");
  const matches = (entry: string): boolean => isHostOf(entry, host, port);
  if (mode !== "all" && (!/[.:]/.test(host) || LOCAL_HOSTS.some(matches))) return true;
  return (
    variable("no_proxy")
      ?.toLowerCase()
      .match(/[^\s,]+/g) ?? []
  ).some(matches);
}

function badSetting(message: string): Error {
  return proxyError({ message, retryable: false });
}

/** The name of the variable that gives the proxy for a URL's protocol, if one is set. */
function variableFor(url: URL): string | undefined {
  return [`${url.protocol.slice(0, -1)}_proxy`, "all_proxy"].find(variable);
}

function variable(name: string): string | undefined {
  return process.env[name] || process.env[name.toUpperCase()] || undefined;
}

/** An entry is `*`, a domain, an address or a range of addresses. A domain or address may have a port. */
function isHostOf(entry: string, host: string, port: string): boolean {
  if (entry === "*") return true;
  const [, withoutPort = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (onlyPort !== port) return false;
  const pattern = withoutPort.replace(/^(\*?\.|\[)|[\].]$/g, "");
  return isIP(host) ? isInRange(host, pattern) : host === pattern || host.endsWith(`.${pattern}`);
}

function isInRange(address: string, range: string): boolean {
  const [family, allBits] = isIP(address) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  const [, network = "", bits = allBits] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  if (isIP(network) !== isIP(address) || Number(bits) > allBits) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(address, family);
}
