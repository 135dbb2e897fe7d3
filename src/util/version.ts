/** Kept equal to the package's version by a test. */
export const VARVE_VERSION = "0.1.0";
