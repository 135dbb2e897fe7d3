import { StorageError } from "../../src/util/errors.js";

const METHODS = ["read", "stat", "list", "put", "create", "delete", "entries", "realLocation", "deleteFolder"];

/** A store whose every call goes through `around`, which may run it late, twice or never. */
export function intercepted(store, around) {
  const wrap =
    (method) =>
    async (location, ...rest) =>
      around({ method, location, run: () => store[method](location, ...rest) });
  return Object.fromEntries(METHODS.map((method) => [method, wrap(method)]));
}

export const outage = () => new StorageError("the connection was reset");
