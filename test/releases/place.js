// Iceberg's metadata, clones, catalogs and the records of loaded files hold absolute paths. So a kept table can do all
// its work only in the place where it was written.

/** The place has no user's name in it. */
export const LAKE = "/tmp/lake";

/** The time of every file that is loaded with `onlyNew`. The record holds it, and git does not keep it. */
export const FILE_TIME = new Date("2024-01-01T00:00:00Z");

/** Ends the name of a large file, which is kept compressed. */
export const PACKED = ".packed.gz";
