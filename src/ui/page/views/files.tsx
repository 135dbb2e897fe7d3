import { PAGE_SIZE, type Files as Answer, type Totals } from "../../shared/protocol.js";
import { Field, Form, Link, type Address } from "../parts/address.js";
import { Answered, useAnswer } from "../parts/answer.js";
import { Command, Empty, Figures, Grid, Pager, Section, Text } from "../parts/pieces.js";
import { byteSize, counted, number, versionName } from "../parts/text.js";
import { AT_HINT, type ViewProps } from "./view.js";

export function Files({ address, head }: ViewProps) {
  const { table, view, at, order, offset } = address;
  const state = useAnswer("files", { table, at, order, offset }, at ?? head.stamp);
  const { answer: summary } = useAnswer("summary", { table }, head.stamp);
  const reasons = at ? [] : (summary?.due ?? []).filter(({ task }) => task === "optimize");
  return (
    <>
      <Form keep={{ table, view }} action="Show">
        <Field name="at" label="As of" hint={AT_HINT} />
      </Form>
      <Answered state={state} loading="Listing the files">
        {(files) =>
          files.files === 0 ? (
            <Empty>{versionName(files.of, true)} has no data files.</Empty>
          ) : (
            <>
              <Figures
                figures={[
                  ["Files", number(files.files), `at ${versionName(files.of)}`],
                  ["Size", byteSize(files.bytes), `${byteSize(Math.round(files.bytes / files.files))} on average`],
                  ["Masked rows", number(files.rowsMasked), maskedNote(files)],
                  summary?.metadataBytes === undefined
                    ? ["Metadata", summary ? "unknown" : "…"]
                    : [
                        "Metadata",
                        byteSize(summary.metadataBytes),
                        `in ${counted(summary.metadataFiles!, "file")}, now`,
                      ],
                ]}
              />
              {reasons.length > 0 && (
                <div class="notice warning">
                  <strong>A compaction would make reads quicker:</strong>{" "}
                  {reasons.map(({ reason }) => reason).join("; ")}
                  <Command text={`varve optimize ${head.words}`} />
                </div>
              )}
              <div class="halves">
                <Sizes {...files} />
                <Partitions {...files} />
              </div>
              <Listing address={address} files={files} />
            </>
          )
        }
      </Answered>
    </>
  );
}

function maskedNote({ rows, rowsMasked }: Totals): string {
  if (rowsMasked === undefined) return "only the delete files can tell";
  if (rowsMasked === 0 || !rows) return "deleted, but still stored";
  return `${((100 * rowsMasked) / rows).toPrecision(2)}% of those stored`;
}

function Bar({ value, most }: { value: number; most: number }) {
  return <td class="bar">{value > 0 && <div style={{ width: `${(100 * value) / most}%` }} />}</td>;
}

function Sizes({ sizes }: Answer) {
  const most = Math.max(...sizes.map(({ files }) => files));
  return (
    <Section title="Sizes">
      <Grid label="Sizes" headings={["Each file", "", "#Files", "#Together"]}>
        {sizes.map(({ least, files, bytes }, index) => (
          <tr class={files === 0 ? "quiet" : ""}>
            <th scope="row">
              {sizes[index + 1] ? `under ${byteSize(sizes[index + 1]!.least)}` : `${byteSize(least)} or more`}
            </th>
            <Bar value={files} most={most} />
            <td class="number">{number(files)}</td>
            <td class="number">{files > 0 && byteSize(bytes)}</td>
          </tr>
        ))}
      </Grid>
    </Section>
  );
}

function Partitions({ partitions, partitionCount, medianPartitionBytes }: Answer) {
  const [largest] = partitions;
  if (!largest)
    return (
      <Section title="Partitions">
        <Empty>These files are not partitioned.</Empty>
      </Section>
    );
  const which = partitionCount > partitions.length ? `the largest ${partitions.length} of ` : "";
  const skew = (largest.bytes / Math.max(medianPartitionBytes, 1)).toFixed(1);
  return (
    <Section title="Partitions" note={`${which}${number(partitionCount)}; the largest is ${skew} times the median`}>
      <div class="bounded">
        <Grid label="Partitions" headings={["Partition", "", "#Size", "#Files"]}>
          {partitions.map(({ name, bytes, files }) => (
            <tr>
              <th scope="row">
                <Text>{name}</Text>
              </th>
              <Bar value={bytes} most={largest.bytes} />
              <td class="number">{byteSize(bytes)}</td>
              <td class="number">{number(files)}</td>
            </tr>
          ))}
        </Grid>
      </div>
    </Section>
  );
}

const ORDERS = { largest: "Largest", smallest: "Smallest", masked: "Most masked" };

function Listing({ address, files }: { address: Address; files: Answer }) {
  const hasMore = Number(address.offset ?? 0) + PAGE_SIZE < files.files;
  return (
    <Section title="All files">
      <nav class="choices" aria-label="Order">
        {Object.entries(ORDERS).map(([order, label]) => (
          <Link to={{ ...address, order, offset: undefined }} isCurrent={order === (address.order ?? "largest")}>
            {label}
          </Link>
        ))}
      </nav>
      <Grid label="Files" headings={["Path", "#Size", "#Rows", "#Masked"]}>
        {files.listed.map(({ name, bytes, rows, rowsMasked }) => (
          <tr>
            <td class="code">
              <Text>{name}</Text>
            </td>
            <td class="number">{byteSize(bytes)}</td>
            <td class="number">{number(rows)}</td>
            <td class={rowsMasked === 0 ? "number quiet" : "number"}>{number(rowsMasked)}</td>
          </tr>
        ))}
      </Grid>
      <Pager address={address} shown={files.listed.length} hasMore={hasMore} noun="Files" />
    </Section>
  );
}
