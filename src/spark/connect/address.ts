import { InputError } from "../../util/errors.js";

/** What a Spark Connect connection string says. */
export interface SparkAddress {
  /** `host:port`. This is the only part of the address that a message may show. */
  readonly authority: string;
  readonly secure: boolean;
  readonly token: string | undefined;
  readonly userId: string;
  readonly userAgent: string;
  readonly maxMessageBytes: number;
  /** Every other parameter is a header, for a gateway in front of the server. */
  readonly headers: ReadonlyMap<string, string>;
}

const SHAPE = /^sc:\/\/(\[[\da-f:.]+\]|[\w.-]+)(?::(\d{1,5}))?(?:\/(;.*)?)?$/is;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/i;

/** The address may contain a token, so no error quotes any of it. */
function wrong(reason: string): never {
  throw new InputError(`The Spark address is wrong: ${reason}.`);
}

/** Reads `sc://host:port/;name=value;...`. */
export function parseAddress(text: unknown): SparkAddress {
  const [, host, port = "15002", tail = ""] = (typeof text === "string" && SHAPE.exec(text)) || [];
  if (host === undefined) wrong("write it as sc://host:15002, or sc://host:443/;use_ssl=true;token=TOKEN");
  if (Number(port) < 1 || Number(port) > 65535) wrong("the port must be from 1 to 65535");
  const parameters = new Map(tail.split(";").filter(Boolean).map(parameterOf));
  const take = (name: string): string | undefined => {
    const value = parameters.get(name);
    parameters.delete(name);
    return value;
  };
  if (parameters.has("session_id")) wrong("session_id is not supported, as each statement has a session of its own");
  const [token, ssl] = [take("token") || undefined, take("use_ssl")?.toLowerCase()];
  if (ssl !== undefined && ssl !== "true" && ssl !== "false") wrong("use_ssl must be true or false");
  const exposesToken = token !== undefined && !LOOPBACK.test(host);
  if (exposesToken && ssl === "false") wrong("a token leaves this machine only over TLS, so leave out use_ssl=false");
  const maxMessageBytes = Number(take("grpc_max_message_size") ?? 128 * 2 ** 20);
  if (!(Number.isInteger(maxMessageBytes) && maxMessageBytes > 0 && maxMessageBytes < 2 ** 31))
    wrong("grpc_max_message_size must be a number of bytes, under 2 GiB");
  return {
    authority: `${host}:${port}`,
    secure: ssl === "true" || exposesToken,
    token,
    userId: take("user_id") ?? "varve",
    userAgent: take("user_agent") ?? "varve",
    maxMessageBytes,
    headers: parameters,
  };
}

function parameterOf(text: string): [string, string] {
  const [, name, encoded] = /^([\w.-]+)=(.*)$/s.exec(text) ?? wrong("write each parameter as ;name=value");
  let value: string;
  try {
    value = decodeURIComponent(encoded!);
  } catch {
    wrong("write a % in a parameter as %25");
  }
  const key = name!.toLowerCase();
  if (key.endsWith("-bin") || (!key.startsWith("user_") && !/^[ -~]*$/.test(value)))
    wrong("a token or header must be printable ASCII");
  return [key, value];
}

/** Takes the token and the headers' values out of what a server said, which may repeat them. */
export function withoutSecrets(text: string, { token, headers }: SparkAddress): string {
  // A short value, such as `true`, is no secret, and hiding it would garble the message.
  const secrets = [token ?? [], [...headers.values()].filter((value) => value.length >= 8)].flat();
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, "[hidden]"), text);
}
