import type { Environment } from "../../../util/environment.js";

/** The time that one task of a run may take. */
export class Budget {
  readonly #environment: Environment;
  readonly #end: number;
  /** The task takes its first step whatever the time, so that every run makes progress. */
  readonly mustProgress: boolean;

  constructor(environment: Environment, milliseconds: number, mustProgress: boolean) {
    this.#environment = environment;
    this.#end = environment.elapsed() + milliseconds;
    this.mustProgress = mustProgress;
  }

  get leftMs(): number {
    return this.#end - this.#environment.elapsed();
  }
}
