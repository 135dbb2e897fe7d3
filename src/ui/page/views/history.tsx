import { useRef } from "preact/hooks";
import { MAX_COMMITS, PAGE_SIZE, type Commit, type History as Answer, type Ref } from "../../shared/protocol.js";
import { Link } from "../parts/address.js";
import { Answered, useAnswer } from "../parts/answer.js";
import { Graph, layOut, widthOf } from "../parts/graph.js";
import { Command, Empty, Pairs, Section, Text } from "../parts/pieces.js";
import { hasNumber, formatTime, number } from "../parts/text.js";
import { Growth } from "./growth.js";
import type { ViewProps } from "./view.js";

export function History({ address, head }: ViewProps) {
  const { table, limit } = address;
  const state = useAnswer("history", { table, limit }, head.stamp);
  // While older commits are fetched, the newer ones stay, and so does the place on the page.
  const last = useRef<Answer>(undefined);
  last.current = state.failure === undefined ? (state.answer ?? last.current) : undefined;
  return (
    <Answered state={{ ...state, answer: last.current }} loading="Reading the history">
      {(history) =>
        history.commits.length === 0 ? (
          <Empty>Nothing has been committed yet.</Empty>
        ) : (
          <>
            <Growth table={table} head={head} history={history} />
            <Section title="Commits" note="newest first, and new ones as they land">
              <Commits address={address} head={head} history={history} />
            </Section>
          </>
        )
      }
    </Answered>
  );
}

function Commits({ address, head, history: { commits, refs, hasOlder } }: ViewProps & { history: Answer }) {
  const graph = layOut(commits, head.at);
  const width = widthOf(graph);
  const more = Math.min(4 * Math.max(commits.length, PAGE_SIZE), MAX_COMMITS);
  const unlisted = refs.filter(({ at }) => !commits.some((commit) => commit.isVersion && commit.at === at));
  return (
    <>
      <ol class="card commits">
        {commits.map((commit, index) => {
          const isOpen = address.commit === commit.key;
          const { operation, restoredVersion, isVersion } = commit;
          return (
            <li key={commit.key}>
              <Graph row={graph[index]!} width={width} isVersion={isVersion} />
              <div class="entry">
                <Link to={{ ...address, commit: isOpen ? undefined : commit.key }} class="commit" isExpanded={isOpen}>
                  <span class="version">{isVersion && hasNumber(commit) && commit.version}</span>
                  <span class="operation">
                    <Text>{restoredVersion === undefined ? operation : `restore to ${restoredVersion}`}</Text>
                    {refs.map((ref) => isVersion && ref.at === commit.at && <RefBadge {...ref} />)}
                  </span>
                  <RowCounts {...commit} />
                  <span class="engine quiet">
                    <Text>{commit.engine ?? ""}</Text>
                  </span>
                  <time class="quiet">{formatTime(commit.time)}</time>
                </Link>
                {isOpen && <Details address={address} head={head} commit={commit} />}
              </div>
            </li>
          );
        })}
      </ol>
      <div class="pager">
        <span>
          {unlisted.length > 0 && <span class="quiet">At older commits: </span>}
          {unlisted.map((ref) => (
            <Link to={{ table: address.table, view: "rows", at: ref.at }}>
              <RefBadge {...ref} />
            </Link>
          ))}
        </span>
        {hasOlder &&
          (more > commits.length ? (
            <Link class="button" to={{ ...address, limit: String(more) }}>
              Show older
            </Link>
          ) : (
            <Command text={`varve history ${head.words}`} />
          ))}
      </div>
    </>
  );
}

function RefBadge({ name, type }: Ref) {
  return (
    <span class={`badge ${type}`} title={type}>
      <Text>{name}</Text>
    </span>
  );
}

function RowCounts({ rowsInserted, rowsUpdated, rowsDeleted }: Commit) {
  const counts = [
    ["inserted", "+", rowsInserted],
    ["updated", "~", rowsUpdated],
    ["deleted", "−", rowsDeleted],
  ] as const;
  return (
    <span class="counts">
      {counts.map(([verb, sign, count]) =>
        count ? (
          <span class={verb} title={`${number(count)} ${verb}`}>
            {sign + number(count)}
          </span>
        ) : null,
      )}
    </span>
  );
}

function Details({ address: { table }, head, commit }: ViewProps & { commit: Commit }) {
  const { at, parent, isVersion, branch, details } = commit;
  const counts = {
    "Rows inserted": commit.rowsInserted,
    "Rows updated": commit.rowsUpdated,
    "Rows deleted": commit.rowsDeleted,
  };
  return (
    <div class="details">
      <Pairs
        pairs={[
          ["Committed", new Date(commit.time).toISOString()],
          ...(branch === undefined ? [] : [["Branch", branch] as const]),
          ...Object.entries(counts).flatMap(([name, count]) => (count ? [[name, number(count)] as const] : [])),
          ...details,
        ]}
      />
      <p class="actions">
        <Link class="button" to={{ table, view: "rows", at }}>
          Rows then
        </Link>
        {isVersion && parent !== undefined && (
          <Link class="button" to={{ table, view: "changes", from: parent, to: at }}>
            What it changed
          </Link>
        )}
        <Link class="button" to={{ table, view: "files", at }}>
          Files then
        </Link>
      </p>
      {isVersion && branch === undefined && at !== head.at && <Command text={`varve restore ${head.words} ${at}`} />}
    </div>
  );
}
