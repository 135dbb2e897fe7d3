import { z } from "zod";
import { InputError } from "../../../util/errors.js";
import { withoutUndefined } from "../../../util/objects.js";
import type { CatalogOptions } from "../../catalog-options.js";
import { MAX_NAME } from "./keys.js";

const text = z.string().min(1, "it is empty");

const sqlOptions = z.strictObject({
  type: z.literal("sql"),
  uri: text,
  name: text
    .max(MAX_NAME)
    .regex(/^[^\0]*$/, "it holds a NUL")
    .default("default"),
  warehouse: text.optional(),
  localFolder: text.optional(),
  timeoutMs: z
    .int()
    .min(1)
    .max(2 ** 31 - 1)
    .default(30_000),
});

/** The options with their defaults. The message of an error quotes no value, as any may be a secret. */
export function readOptions(options: CatalogOptions): z.infer<typeof sqlOptions> {
  const { data, error } = sqlOptions.safeParse(withoutUndefined(options));
  if (data) return data;
  const { path, message } = error.issues[0]!;
  throw new InputError(`The option ${["catalog", ...path].join(".")} is wrong for a SQL catalog: ${message}.`);
}
