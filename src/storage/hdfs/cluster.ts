import type { IncomingMessage } from "node:http";
import { userInfo } from "node:os";
import { queryString } from "../location.js";
import { refusal, RequestError, obtainCredentials } from "../remote/service.js";
import { exchange } from "./http.js";
import type { Body } from "../remote/http.js";
import type { HdfsOptions } from "./options.js";
import type { RequestEvents } from "../../util/events/request-events.js";

type Query = Readonly<Record<string, string | number | undefined>>;

/** The name nodes of one file system. Requests go to one node, and fail over to the next after a retryable error. */
export class Cluster {
  readonly events: RequestEvents;
  readonly #endpoints: readonly string[];
  readonly #options: HdfsOptions;
  #active = 0;

  constructor(endpoints: readonly string[], options: HdfsOptions, events: RequestEvents) {
    this.events = events;
    this.#endpoints = endpoints.map((endpoint) => endpoint.replace(/\/?(webhdfs\/v1\/?)?$/, ""));
    this.#options = options;
  }

  /** Sends one request to a name node. */
  async ask(method: string, path: string, query: Query, signal: AbortSignal): Promise<IncomingMessage> {
    const search = queryString({ ...query, ...(await this.#identity()) });
    const encoded = path.split("/").map(encodeURIComponent).join("/");
    const asked = this.#active;
    try {
      return await exchange(
        this.events,
        method,
        new URL(`${this.#endpoints[asked]}/webhdfs/v1${encoded}?${search}`),
        signal,
      );
    } catch (error) {
      // Advance from the node that this request used, so that many simultaneous failures move on by only one node.
      if (error instanceof RequestError && error.retryable) this.#active = (asked + 1) % this.#endpoints.length;
      throw error;
    }
  }

  /** Asks a name node to choose a data node, then reads or writes the file's bytes on that data node. */
  async transfer(path: string, query: Query, signal: AbortSignal, body?: Body): Promise<IncomingMessage> {
    const method = body ? "PUT" : "GET";
    const reply = await this.ask(method, path, query, signal);
    const target = reply.resume().headers.location ?? "";
    if (reply.statusCode !== 307 || !/^https?:/.test(target) || !URL.canParse(target)) {
      throw refusal(`the endpoint named no data node (${reply.statusCode}), so it is not a name node`);
    }
    if (this.#endpoints.every((endpoint) => /^https:/i.test(endpoint)) && !target.startsWith("https:")) {
      throw refusal("the name node has TLS, but the data node that it named has not");
    }
    const answer = await exchange(this.events, method, new URL(target), signal, body);
    if (answer.statusCode === (body ? 201 : 200)) return answer;
    throw refusal(`a data node answered ${answer.resume().statusCode}`);
  }

  #identity(): Promise<Query> {
    const { env } = process;
    const { user, delegationToken = user === undefined ? env.VARVE_HDFS_DELEGATION_TOKEN : undefined } = this.#options;
    return obtainCredentials("HDFS", async () => {
      if (typeof delegationToken === "function") return { delegation: await delegationToken() };
      if (delegationToken) return { delegation: delegationToken };
      return { "user.name": user ?? (env.HADOOP_USER_NAME || userInfo().username) };
    });
  }
}
