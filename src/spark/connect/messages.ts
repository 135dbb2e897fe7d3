import protobuf from "protobufjs";

/** The few fields of Spark Connect's messages that Varve uses. Only their numbers and types go over the wire. */
const DEFINITIONS = `
  syntax = "proto3";
  message User { string id = 1; }

  message Statement { string text = 1; }
  message ArrowRows { bytes stream = 1; }
  message Relation { oneof kind { Statement sql = 10; ArrowRows rows = 11; } }
  message NewView { Relation of = 1; string name = 2; }
  message Command { NewView view = 3; }
  message Plan { oneof kind { Relation relation = 1; Command command = 2; } }
  message ExecutePlanRequest { string session = 1; User user = 2; Plan plan = 3; string agent = 4; string serverSession = 8; }
  message ArrowPiece { bytes stream = 2; }
  message ExecutePlanReply { ArrowPiece arrow = 2; }

  message Setting { string key = 1; optional string value = 2; }
  message Settings { repeated Setting all = 1; }
  message SettingsChange { Settings set = 1; }
  message ConfigRequest { string session = 1; User user = 2; SettingsChange change = 3; string agent = 4; }
  message ConfigReply { string serverSession = 4; }

  message InterruptRequest { string session = 1; User user = 2; string agent = 3; int32 reach = 4; }
  message InterruptReply {}

  message FetchErrorDetailsRequest { string session = 1; User user = 2; string failure = 3; }
  message Condition { string name = 1; map<string, string> parameters = 2; string sqlState = 4; }
  message Thrown { repeated string classes = 1; string text = 2; Condition condition = 5; }
  message FetchErrorDetailsReply { repeated Thrown chain = 2; }

  // What a failed call has in its trailer: google.rpc.Status, with a google.rpc.ErrorInfo in it.
  message ErrorInfo { string exception = 1; map<string, string> facts = 3; }
  message Detail { string type = 1; bytes value = 2; }
  message Trailer { repeated Detail details = 3; }

  message ReleaseSessionRequest { string session = 1; User user = 2; string agent = 3; }
  message ReleaseSessionReply {}
`;

const { root } = protobuf.parse(DEFINITIONS);

/** One exception on the server. Only `text` and the condition's parameters can contain users' data. */
export interface Thrown {
  /** Its Java class, then the superclasses. */
  readonly classes: readonly string[];
  readonly text: string;
  /** Spark's error condition, such as `ARITHMETIC_OVERFLOW`. */
  readonly condition: {
    readonly name: string;
    readonly sqlState: string;
    readonly parameters: Readonly<Record<string, string>>;
  } | null;
}

/** What the trailer of a failed call says of the outermost exception. */
export interface ErrorInfo {
  readonly exception: string;
  readonly facts: Readonly<Partial<Record<"errorId" | "errorClass" | "sqlState", string>>>;
}

export function errorInfoOf(trailer: Uint8Array): ErrorInfo | undefined {
  try {
    const { details } = root.lookupType("Trailer").decode(trailer) as unknown as {
      details: { type: string; value: Uint8Array }[];
    };
    const info = details.find(({ type }) => type.endsWith("/google.rpc.ErrorInfo"));
    return info && (root.lookupType("ErrorInfo").decode(info.value) as unknown as ErrorInfo);
  } catch {
    return undefined;
  }
}

/** The calls that Varve makes, and what it reads of their replies. */
export interface Replies {
  readonly Config: { readonly serverSession: string };
  readonly ExecutePlan: { readonly arrow: { readonly stream: Uint8Array } | null };
  readonly FetchErrorDetails: { readonly chain: readonly Thrown[] };
  readonly Interrupt: object;
  readonly ReleaseSession: object;
}

/** The `reach` of an interrupt that stops every operation of the session. */
export const WHOLE_SESSION = 1;

/** A call's path and codecs, in the order in which a gRPC client takes them. */
export function method<Name extends keyof Replies>(
  name: Name,
): [string, (request: object) => Buffer, (bytes: Buffer) => Replies[Name]] {
  return [
    `/spark.connect.SparkConnectService/${name}`,
    (request) => root.lookupType(`${name}Request`).encode(request).finish() as Buffer,
    (bytes) => root.lookupType(`${name}Reply`).decode(bytes) as unknown as Replies[Name],
  ];
}
