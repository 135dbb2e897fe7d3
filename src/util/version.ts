/** Kept equal to the package's version by a test. */
export const VARVE_VERSION = "0.2.0";
