import { InputError } from "./errors.js";

/** Whether a setting is a string with something in it. */
export function isText(value: unknown): value is string {
  return typeof value === "string" && value !== "";
}

/** An endpoint is shown in messages and has paths added to it, so it holds no secret and no query. */
export function checkEndpoint(value: unknown, name: string): void {
  if (value === undefined || (typeof value === "string" && /^https?:\/\/[^@?#]+$/i.test(value) && URL.canParse(value)))
    return;
  throw new InputError(`${name} must be an http or https URL, with no user, password or query in it.`);
}

/** A token, or a function that renews one. */
export function checkSecret(value: unknown, name: string): void {
  if (value !== undefined && !isText(value) && typeof value !== "function")
    throw new InputError(`${name} must be text, or a function that gives it.`);
}
