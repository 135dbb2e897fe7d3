import { z } from "zod";

/** Makes Zod stop at the first wrong item. Otherwise it keeps kilobytes of messages for each of a list's wrong items. */
export const FIRST_ISSUE: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

/** An object whose keys are a user's names. Unlike `z.record`, it keeps the key `__proto__`. */
export function dictionary<T extends z.ZodType>(value: T) {
  const isObject = (json: unknown): json is object => typeof json === "object" && json !== null && !Array.isArray(json);
  return z
    .preprocess((json) => (isObject(json) ? new Map(Object.entries(json)) : json), z.map(z.string(), value))
    .transform((entries): Record<string, z.output<T>> => Object.fromEntries(entries));
}
