import { Client, credentials, Metadata, type ClientReadableStream } from "@grpc/grpc-js";
import type { SparkAddress } from "./address.js";
import { failureOf } from "./failures.js";
import { method, type Replies } from "./messages.js";

/** The deadline of the calls that process no data. */
const SHORT_CALL_MS = 30_000;

/** One gRPC connection to a Spark Connect server. While no call runs, it does not keep the process alive. */
export class Channel {
  readonly address: SparkAddress;
  readonly #client: Client;
  readonly #headers = new Metadata();

  constructor(address: SparkAddress) {
    this.address = address;
    const security = address.secure ? credentials.createSsl() : credentials.createInsecure();
    this.#client = new Client(`dns:${address.authority}`, security, {
      // A statement that is sent twice could be committed twice.
      "grpc.enable_retries": 0,
      "grpc.service_config_disable_resolution": 1,
      "grpc.max_receive_message_length": address.maxMessageBytes,
      // Keepalive pings detect a server that has vanished. Spark closes the connection if they come under five minutes
      // apart.
      "grpc.keepalive_time_ms": 6 * 60_000,
      "grpc.use_local_subchannel_pool": 1,
    });
    for (const [name, value] of address.headers) this.#headers.set(name, value);
    if (address.token !== undefined) this.#headers.set("authorization", `Bearer ${address.token}`);
  }

  /** A call with one reply. */
  ask<Name extends keyof Replies>(name: Name, request: object, signal?: AbortSignal): Promise<Replies[Name]> {
    return new Promise((resolve, reject) => {
      const options = { deadline: Date.now() + SHORT_CALL_MS };
      const cancel = (): void => call.cancel();
      const call = this.#client.makeUnaryRequest(...method(name), request, this.#headers, options, (error, reply) => {
        signal?.removeEventListener("abort", cancel);
        if (error) reject(failureOf(error, this.address));
        else resolve(reply!);
      });
      signal?.addEventListener("abort", cancel);
    });
  }

  /** Starts a plan. The stream fails with gRPC's own error, for `failureOf`. */
  execute(request: object): ClientReadableStream<Replies["ExecutePlan"]> {
    return this.#client.makeServerStreamRequest(...method("ExecutePlan"), request, this.#headers);
  }

  close(): void {
    this.#client.close();
  }
}
