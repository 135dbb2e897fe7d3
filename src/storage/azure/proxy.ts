import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import type { RequestPolicyFactory } from "@azure/storage-blob";
import { proxyAgent } from "../proxy/agent.js";
import { bypassesProxy, proxyMode } from "../proxy/settings.js";

const DIRECT_AGENTS = { "http:": new HttpAgent({ keepAlive: true }), "https:": new HttpsAgent({ keepAlive: true }) };

/**
 * A step of the SDK's pipeline that chooses the proxy as for the other stores, if `VARVE_PROXY` is set. A request that
 * is left with no agent follows the SDK's own rule, which takes either variable for both protocols.
 */
export const proxyChooser: RequestPolicyFactory = {
  create: (next) => ({
    sendRequest(request) {
      const [url, mode] = [new URL(request.url), proxyMode()];
      if (mode)
        request.agent = bypassesProxy(url, mode)
          ? DIRECT_AGENTS[url.protocol as keyof typeof DIRECT_AGENTS]
          : proxyAgent(url);
      return next.sendRequest(request);
    },
  }),
};
