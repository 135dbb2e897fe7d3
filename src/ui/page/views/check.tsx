import { Link } from "../parts/address.js";
import { Answered, useAnswer } from "../parts/answer.js";
import { Command, Text } from "../parts/pieces.js";
import { counted } from "../parts/text.js";
import type { ViewProps } from "./view.js";

export function Check({ address: { table, view, deep } }: Pick<ViewProps, "address">) {
  const state = useAnswer("check", { table, deep });
  return (
    <>
      <nav class="choices" aria-label="Depth">
        <Link to={{ table, view }} isCurrent={!deep}>
          Metadata and sizes
        </Link>
        <Link to={{ table, view, deep: "yes" }} isCurrent={Boolean(deep)}>
          Also read every row
        </Link>
      </nav>
      <Answered state={state} loading="Checking every version that is kept">
        {({ ok, versionsChecked, filesChecked, lastSound, restore, problems, problemCount }) => (
          <>
            <div class={`notice ${ok ? "sound" : "damage"}`} role="status">
              <strong>{ok ? "No damage was found" : "The table is damaged"}.</strong> Checked{" "}
              {counted(versionsChecked, "version")} and {counted(filesChecked, "file")}.
              {lastSound && (
                <p>
                  <Link to={{ table, view: "rows", at: lastSound }}>See the rows of the last sound version</Link>
                </p>
              )}
              {restore && (
                <>
                  <p>Try the remedies below first. This would go back to it:</p>
                  <Command text={restore} />
                </>
              )}
            </div>
            {problems.map(({ severity, file, message, remedy }) => (
              <article class="card problem">
                <span class={`badge ${severity}`}>{severity}</span>{" "}
                <span class="code">
                  <Text>{file}</Text>
                </span>
                <p>
                  <Text>{message}</Text>
                </p>
                <p class="quiet">
                  <Text>{remedy}</Text>
                </p>
              </article>
            ))}
            {problemCount > problems.length && (
              <p class="quiet">varve check lists {counted(problemCount - problems.length, "more finding")}.</p>
            )}
          </>
        )}
      </Answered>
    </>
  );
}
