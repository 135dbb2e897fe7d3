import { useEffect, useRef, useState } from "preact/hooks";
import type { Head } from "../../shared/protocol.js";
import { Link, useAddress, type Address } from "../parts/address.js";
import { Loading, useAnswer } from "../parts/answer.js";
import { Empty, Text } from "../parts/pieces.js";
import { age, formatTime, versionName } from "../parts/text.js";
import { Changes } from "./changes.js";
import { Check } from "./check.js";
import { Files } from "./files.js";
import { History } from "./history.js";
import { Overview } from "./overview.js";
import { Rows } from "./rows.js";

const VIEWS = new Map(
  Object.entries({ overview: Overview, history: History, rows: Rows, changes: Changes, files: Files }),
);
const POLL_MS = 2000;

export function TablePage({ table }: { table: string }) {
  const address = { ...useAddress(), table };
  const { view = "overview" } = address as { view?: string };
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTicks((count) => count + 1), POLL_MS);
    return () => clearInterval(timer);
  }, []);
  const polled = useAnswer("head", { table }, ticks);
  // One failed poll must not take away what the reader is looking at.
  const known = useRef<Head>(undefined);
  const head = (known.current = polled.answer ?? known.current);
  return (
    <>
      <div class="title">
        <h1>
          <Text>{table}</Text>
        </h1>
        {head && (
          <p class="quiet">
            <span class="badge format">{head.format}</span> {versionName(head, true)},{" "}
            <span title={formatTime(head.time)}>{age(head.time)}</span>
          </p>
        )}
      </div>
      <nav class="tabs" aria-label="Views">
        {[...VIEWS.keys(), "check"].map((name) => (
          <Link to={{ table, view: name }} isCurrent={name === view}>
            {name}
          </Link>
        ))}
      </nav>
      {polled.failure !== undefined && view !== "check" && (
        <p class="notice damage" role="alert">
          {polled.failure} <Link to={{ table, view: "check" }}>Check the table</Link>
        </p>
      )}
      <Chosen view={view} address={address} head={head} hasFailed={polled.failure !== undefined} />
    </>
  );
}

function Chosen({
  view,
  address,
  head,
  hasFailed,
}: {
  view: string;
  address: Address;
  head?: Head;
  hasFailed: boolean;
}) {
  if (view === "check") return <Check address={address} />;
  if (view === "rows" && (head ?? (hasFailed && address.at))) return <Rows address={address} head={head} />;
  const View = VIEWS.get(view);
  if (!View) return <Empty>There is no such view.</Empty>;
  if (head) return <View address={address} head={head} />;
  return hasFailed ? null : <Loading>Opening the table</Loading>;
}
