import type { Alterations, Configuration, Difference, Summary } from "../../shared/protocol.js";
import { Link } from "../parts/address.js";
import { Answered, Loading, useAnswer } from "../parts/answer.js";
import { Command, Empty, Figures, Grid, Pairs, Section, Text } from "../parts/pieces.js";
import { byteSize, counted, formatTime, number, versionName } from "../parts/text.js";
import type { ViewProps } from "./view.js";

export function Overview({ address: { table }, head }: ViewProps) {
  const configuration = useAnswer("configuration", { table }, head.stamp);
  const summary = useAnswer("summary", { table }, head.stamp);
  // On a large table, asking for everything at once would delay what is at the top.
  const hasSummary = (summary.answer ?? summary.failure) !== undefined;
  return (
    <>
      <div class="summary">
        <Answered state={summary} loading="Adding up the files">
          {(answer) => <Health summary={answer} words={head.words} />}
        </Answered>
      </div>
      <Answered state={configuration} loading="Reading the schema">
        {(answer) => <Definition configuration={answer} location={summary.answer?.location} />}
      </Answered>
      <Section
        title="How it changed"
        note={head.format === "iceberg" ? "Iceberg's snapshots keep only their columns" : undefined}
      >
        {hasSummary ? (
          <HowItChanged table={table} stamp={JSON.stringify(configuration.answer)} />
        ) : (
          <Loading>Comparing versions</Loading>
        )}
      </Section>
    </>
  );
}

function Health({ summary, words }: { summary: Summary; words: string }) {
  const { rows, files, bytes, metadataFiles, metadataBytes, due } = summary;
  return (
    <>
      <Figures
        figures={[
          ["Rows", number(rows), rows === undefined ? "only a scan can tell" : undefined],
          ["Size", byteSize(bytes)],
          ["Files", number(files), files > 0 ? `${byteSize(Math.round(bytes / files))} on average` : undefined],
          metadataBytes === undefined
            ? ["Metadata", "unknown"]
            : ["Metadata", byteSize(metadataBytes), `in ${counted(metadataFiles!, "file")}`],
        ]}
      />
      {due.length > 0 && (
        <div class="notice warning">
          <strong>Maintenance is due</strong>
          <ul>
            {due.map(({ task, reason }) => (
              <li>
                {task}: {reason}
              </li>
            ))}
          </ul>
          <Command text={`varve maintain ${words}`} />
        </div>
      )}
    </>
  );
}

function Definition({ configuration, location }: { configuration: Configuration; location: string | undefined }) {
  const { comment, columns, layout, properties } = configuration;
  const hasComments = columns.some((column) => column.comment !== undefined);
  const about = Object.entries({ Comment: comment, Location: location }).flatMap(([name, text]) =>
    text ? [[name, text] as const] : [],
  );
  return (
    <div class="halves">
      <Section title="Columns" note={number(columns.length)}>
        <Grid label="Columns" headings={["Name", "Type", ...(hasComments ? ["Comment"] : [])]}>
          {columns.map(({ name, type, comment = "" }) => (
            <tr>
              <th scope="row">
                <Text>{name}</Text>
              </th>
              <td class="code wraps">
                <Text>{type}</Text>
              </td>
              {hasComments && (
                <td class="quiet wraps">
                  <Text>{comment}</Text>
                </td>
              )}
            </tr>
          ))}
        </Grid>
      </Section>
      <div>
        <Section title="Layout">
          <div class="card">
            <Pairs pairs={[...layout, ...about]} />
          </div>
        </Section>
        <Section title="Properties">
          {properties.length === 0 ? (
            <Empty>None is set.</Empty>
          ) : (
            <div class="card code">
              <Pairs pairs={properties} />
            </div>
          )}
        </Section>
      </div>
    </div>
  );
}

function HowItChanged({ table, stamp }: { table: string | undefined; stamp: string }) {
  return (
    <Answered state={useAnswer("alterations", { table }, stamp)} loading="Comparing versions">
      {(answer) => <Altered table={table} alterations={answer} />}
    </Answered>
  );
}

function Altered({
  table,
  alterations: { found, isComplete },
}: {
  table: string | undefined;
  alterations: Alterations;
}) {
  if (found.length === 0)
    return (
      <Empty>It has not changed in the {isComplete ? "versions that are kept" : "newest thousand commits"}.</Empty>
    );
  return (
    <>
      <Grid label="How it changed" headings={["First in", "Time", "Change"]}>
        {found.map(({ first, differences }) => (
          <tr>
            <th scope="row">
              {first ? (
                <Link to={{ table, view: "rows", at: first.at }}>{versionName(first, true)}</Link>
              ) : (
                "The next version"
              )}
            </th>
            <td class="quiet">{first && formatTime(first.time)}</td>
            <td class="wraps">
              {differences.map((difference) => (
                <Changed {...difference} />
              ))}
            </td>
          </tr>
        ))}
      </Grid>
      {!isComplete && <p class="quiet">Older changes are not shown.</p>}
    </>
  );
}

function Changed({ subject, name, before, after }: Difference) {
  return (
    <div class="difference">
      <span class="quiet">{subject}</span> <Text>{name}</Text>{" "}
      {before !== undefined && (
        <del class="code">
          <Text>{before}</Text>
        </del>
      )}{" "}
      {after !== undefined && (
        <ins class="code">
          <Text>{after}</Text>
        </ins>
      )}
    </div>
  );
}
