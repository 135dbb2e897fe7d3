import { useRef } from "preact/hooks";
import { Field, Form } from "../parts/address.js";
import { Answered, useAnswer } from "../parts/answer.js";
import { Empty } from "../parts/pieces.js";
import { RowGrid } from "../parts/row-grid.js";
import { versionName } from "../parts/text.js";
import { AT_HINT, type ViewProps } from "./view.js";

export function Changes({ address, head }: ViewProps) {
  const { table, view, each } = address;
  return (
    <>
      <Form keep={{ table, view }} action="Compare">
        <Field name="from" label="From" hint={AT_HINT} />
        <Field name="to" label="To" hint="the newest" />
        <Field name="key" label="Key, to pair updates" hint="columns, such as id" />
        <label class="tick">
          <input type="checkbox" name="each" defaultChecked={each !== undefined} key={each} /> Commit by commit
        </label>
      </Form>
      {address.from ? <Compared address={address} head={head} /> : <LastCommit address={address} head={head} />}
    </>
  );
}

/** Until the reader names a version, the view compares the later one with its parent. */
function LastCommit({ address, head }: ViewProps) {
  const history = useAnswer("history", { table: address.table });
  const newest = useRef(head.at).current;
  return (
    <Answered state={history} loading="Reading the history">
      {({ commits }) => {
        const wanted = address.to ?? newest;
        const commit = commits.find(
          ({ at, version, isVersion }) => isVersion && (at === wanted || String(version) === wanted),
        );
        if (commit?.parent === undefined) return <Empty>Name an earlier version to compare with.</Empty>;
        return <Compared address={{ ...address, from: commit.parent, to: commit.at }} head={head} />;
      }}
    </Answered>
  );
}

function Compared({ address }: ViewProps) {
  const { table, from, to, key, each, offset } = address;
  const state = useAnswer("changes", { table, from, to, key, each, offset });
  return (
    <Answered state={state} loading="Comparing">
      {(page) => {
        const between = `${versionName(page.from!)} to ${versionName(page.of)}`;
        if (page.rows.length === 0)
          return (
            <Empty>
              No {offset ? "further " : ""}row differs from {between}.
            </Empty>
          );
        return (
          <>
            <p class="quiet">
              {each ? "Each commit's changes" : "The net change"} from {between}.
            </p>
            <RowGrid address={address} pinned={{ from: page.from!.at, to: page.of.at }} page={page} />
          </>
        );
      }}
    </Answered>
  );
}
