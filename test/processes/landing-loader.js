// Loads a folder's new files until it is killed, and prints a line before each commit.
import { openTable } from "../../dist/index.js";

const [location, folder] = process.argv.slice(2);
const table = await openTable(location);
const onProgress = ({ phase }) => phase === "committing" && console.log(phase);
for (;;) {
  await table.append({ file: folder, onlyNew: true }, { onProgress });
  await new Promise((resolve) => setTimeout(resolve, 45));
}
