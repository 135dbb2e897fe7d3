import { FROM_BACKUP } from "../../check.js";
import { HINT_NAME } from "../log/names.js";
import { type Listing } from "../log/log.js";

/** What a check advises for each kind of damage to the log. A backup comes first, as only that loses nothing. */
export const remedies = {
  /** For a commit that is damaged or missing. */
  commit({ checkpoints }: Listing, version: number): string {
    const checkpoint = checkpoints.find((it) => it.version >= version);
    if (!checkpoint) return version > 0 ? remedies.goBack(version - 1) : FROM_BACKUP;
    return (
      `${FROM_BACKUP} With no backup, move the commits up to version ${checkpoint.version}, and the other log files of ` +
      "earlier versions, out of _delta_log. The table then starts at its checkpoint of that version. If the checkpoint " +
      "was written after the damage, it lacks the lost rows, and the next vacuum deletes their files."
    );
  },

  /** For a checksum that disagrees with the log. Either may be wrong, and later checksums inherit a wrong total. */
  checksum(listing: Listing, version: number): string {
    return (
      `${remedies.commit(listing, version)} But if the log is as it was written and only the checksum is wrong, ` +
      `delete the .crc files of version ${version} and later instead: they are optional.`
    );
  },

  /** For a log that cannot be followed past a version. */
  goBack(version: number): string {
    return (
      `${FROM_BACKUP} With no backup, go back to version ${version}: move ${HINT_NAME} and the files of all later ` +
      "versions out of _delta_log. The rows of those versions are then lost, and the next vacuum deletes their files."
    );
  },

  checkpoint: `Put it back from a backup. If every commit before it is there, deleting it and ${HINT_NAME} is enough.`,
};
