/** A failure that Varve did not throw, because the call could succeed without the step that failed. */
export interface WarningEvent {
  readonly type: "warning";
  /** The root of the table. */
  readonly table: string;
  /** What could not be done. */
  readonly message: string;
  readonly error: unknown;
}

/** Something that happened inside a runtime. It holds no secret and no row. */
export type RuntimeEvent = WarningEvent;

/** Takes events. It never throws, so it is safe to call after a commit has landed. */
export type Emit = (event: RuntimeEvent) => void;

/** A handler for `catch` that turns a failure into a warning. */
export function warnOf(emit: Emit | undefined, table: string, message: string): (error: unknown) => void {
  return (error) => emit?.({ type: "warning", table, message, error });
}
