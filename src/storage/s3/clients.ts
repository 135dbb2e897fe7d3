import { createHash } from "node:crypto";
import * as sdk from "@aws-sdk/client-s3";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { isUint8Array } from "../../util/built-ins.js";
import type { RequestEvents } from "../../util/events/request-events.js";
import { awsRequestHandler } from "../proxy/aws.js";
import { obtainCredentials } from "../remote/service.js";
import type { BucketRules, KnownBuckets } from "./buckets.js";
import { ExpressSessions } from "./express-sessions.js";
import { rulesShownBy } from "./failures.js";
import type { S3Options } from "./options.js";
import { signedBy } from "./remote-signing.js";
import { observeRequests } from "./request-events.js";

/** A command may be refused twice: once for the wrong region, and once for a missing checksum. */
const MAX_RESENDS = 2;

type Command<Input extends sdk.ServiceInputTypes, Output extends sdk.ServiceOutputTypes> = sdk.$Command<
  Input,
  Output,
  sdk.S3ClientResolvedConfig,
  sdk.ServiceInputTypes,
  sdk.ServiceOutputTypes
>;

/** Sends each command through a client that follows its bucket's rules, which it learns from the bucket's refusals. */
export class S3Clients {
  /** Undefined for Amazon's, or for one that an AWS profile names. */
  readonly endpoint: string | undefined;
  readonly #options: S3Options;
  readonly #events: RequestEvents;
  readonly #buckets: KnownBuckets;
  readonly #clients = new Map<string, sdk.S3Client>();
  #defaultRegion: Promise<string> | undefined;

  constructor(options: S3Options, events: RequestEvents, buckets: KnownBuckets) {
    this.endpoint = options.endpoint ?? (process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL || undefined);
    this.#options = options;
    this.#events = events;
    this.#buckets = buckets;
  }

  /** A command is sent again only after a refusal, so it is applied at most once. */
  async send<
    Input extends sdk.ServiceInputTypes & { Bucket: string | undefined },
    Output extends sdk.ServiceOutputTypes,
  >(command: Command<Input, Output>, options: { abortSignal: AbortSignal }): Promise<Output> {
    const key = `${this.endpoint} ${command.input.Bucket}`;
    for (let resends = 0; ; resends++) {
      const {
        needsChecksum = false,
        region = this.#options.region ?? (await (this.#defaultRegion ??= defaultRegion())),
      } = this.#buckets.get(key) ?? {};
      try {
        return await this.#clientFor({ region, needsChecksum }).send(command, options);
      } catch (error) {
        const shown = rulesShownBy(error);
        const hasNewRule = (shown.region ?? region) !== region || (shown.needsChecksum && !needsChecksum);
        if (!hasNewRule || resends === MAX_RESENDS) throw error;
        this.#buckets.set(key, { ...this.#buckets.get(key), ...shown });
      }
    }
  }

  #clientFor(rules: Required<BucketRules>): sdk.S3Client {
    const key = `${rules.region} ${rules.needsChecksum}`;
    if (!this.#clients.has(key)) {
      const client = newClient({ ...this.#options, ...rules, endpoint: this.endpoint });
      observeRequests(client, this.#events);
      this.#clients.set(key, client);
    }
    return this.#clients.get(key)!;
  }
}

function newClient(options: S3Options & BucketRules): sdk.S3Client {
  const { endpoint, region, credentials, pathStyle, sign, needsChecksum } = options;
  const client: sdk.S3Client = new sdk.S3Client({
    endpoint,
    region,
    // The credentials are copied, because the SDK modifies the object that it is given.
    credentials:
      typeof credentials === "function"
        ? () => obtainCredentials("AWS", async () => ({ ...(await credentials()) }))
        : credentials && { ...credentials },
    // Single sign-on does not take the handler from the client that asks for credentials.
    credentialDefaultProvider: (init: object) =>
      defaultProvider({ ...init, clientConfig: { requestHandler: awsRequestHandler() } }),
    requestHandler: awsRequestHandler(),
    s3ExpressIdentityProvider: new ExpressSessions((Bucket, abortSignal) =>
      client.send(new sdk.CreateSessionCommand({ Bucket }), { abortSignal }),
    ),
    ...(sign && { ...signedBy(sign), disableS3ExpressSessionAuth: true }),
    forcePathStyle: pathStyle ?? endpoint !== undefined,
    // `Requests` does the retrying, because it must know whether an earlier attempt may have been applied.
    maxAttempts: 1,
    // The signature covers the body already, and not every server takes the newer checksums.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    expectContinueHeader: false,
  });
  const requesterPays = options.requesterPays ?? /^(requester|true)$/i.test(process.env.AWS_REQUEST_PAYER ?? "");
  client.middlewareStack.add(
    (next) => (args) => {
      const { headers, body } = args.request as { headers: Record<string, string>; body: unknown };
      if (requesterPays) headers["x-amz-request-payer"] = "requester";
      // Every server takes MD5. It is slow to compute, so only the buckets that ask for it get it.
      if (needsChecksum && isUint8Array(body)) headers["content-md5"] = createHash("md5").update(body).digest("base64");
      return next(args);
    },
    { step: "build" },
  );
  return client;
}

/** The configured region, or else `us-east-1`. Amazon then names the bucket's region, and most other servers ignore it. */
function defaultRegion(): Promise<string> {
  return new sdk.S3Client({}).config.region().catch(() => "us-east-1");
}
