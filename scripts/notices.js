import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** Some packages name one of these licences and ship no copy. Other packages in the bundle supply the text. */
const STANDARD = ["MIT", "Apache-2.0"];

/** The licences and notices of the packages that these modules belong to. */
export function thirdPartyNotices(modules) {
  const folderOf = (id) => /.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(id)?.[0];
  const packagesByText = new Map();
  for (const folder of new Set(modules.map(folderOf).filter(Boolean).sort())) {
    const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const files = readdirSync(folder).filter((entry) => /^(licen[sc]e|notice|copying)/i.test(entry));
    const texts = files.map((file) => readFileSync(join(folder, file), "utf8").trim());
    if (!files.some((file) => !/^notice/i.test(file))) {
      const own = modules.filter((id) => folderOf(id) === folder);
      texts.unshift(namedLicence(manifest), ...own.flatMap(legalComment));
    }
    const text = texts.join("\n\n");
    packagesByText.set(text, [...(packagesByText.get(text) ?? []), `${manifest.name} ${manifest.version}`]);
  }
  return Array.from(packagesByText, ([text, names]) => `${names.join("\n")}\n\n${text}\n`).join("\n---\n\n");
}

function namedLicence({ name, license, author }) {
  if (!STANDARD.includes(license)) throw new Error(`${name} has no licence file, so it cannot go into the bundle.`);
  return `Copyright ${author.name ?? author}. Under the ${license} licence, whose text is elsewhere in this file.`;
}

function legalComment(file) {
  return /^\/\*![^]*?\*\//.exec(readFileSync(file, "utf8")) ?? [];
}
