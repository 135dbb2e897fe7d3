import { InputError } from "./errors.js";

/** Whether a setting is a string with something in it. */
export function isText(value: unknown): value is string {
  return typeof value === "string" && value !== "";
}

/** An endpoint appears in messages and has paths appended to it, so it must not contain credentials or a query. */
export function checkEndpoint(value: unknown, name: string): void {
  if (value === undefined || (typeof value === "string" && /^https?:\/\/[^@?#]+$/i.test(value) && URL.canParse(value)))
    return;
  throw new InputError(`${name} must be an http or https URL, with no user, password or query in it.`);
}

/** Checks that a setting is a token, or a function that returns one. */
export function checkSecret(value: unknown, name: string): void {
  if (value !== undefined && !isText(value) && typeof value !== "function")
    throw new InputError(`${name} must be text, or a function that gives it.`);
}

export function checkBoolean(value: unknown, name: string): void {
  if (typeof value !== "boolean") throw new InputError(`${name} must be true or false.`);
}
