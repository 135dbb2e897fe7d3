// The small parts that several views share.
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { PAGE_SIZE, type Pair } from "../../shared/protocol.js";
import { Link, type Address } from "./address.js";
import { escaped, INVISIBLE, number } from "./text.js";

/** Text from a table, with nothing in it hidden. */
export function Text({ children }: { children: string }) {
  const parts = children.split(INVISIBLE);
  return <bdi>{parts.map((part, index) => (index % 2 ? <span class="escape">{escaped(part)}</span> : part))}</bdi>;
}

export function Section({ title, note, children }: { title: string; note?: string; children: ComponentChildren }) {
  return (
    <section>
      <h2>
        {title} {note && <span class="quiet">{note}</span>}
      </h2>
      {children}
    </section>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}

export function Figures({ figures }: { figures: readonly (readonly [name: string, value: string, note?: string])[] }) {
  return (
    <dl class="figures">
      {figures.map(([name, value, note]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
          {note && <dd class="quiet">{note}</dd>}
        </div>
      ))}
    </dl>
  );
}

export function Pairs({ pairs }: { pairs: readonly Pair[] }) {
  return (
    <dl class="pairs">
      {pairs.map(([name, value]) => (
        <div>
          <dt>
            <Text>{name}</Text>
          </dt>
          <dd>
            <Text>{value}</Text>
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** A table that scrolls sideways in a narrow window, also by keyboard. Headings that start with # are of numbers. */
export function Grid({
  label,
  headings,
  children,
}: {
  label: string;
  headings: readonly string[];
  children: ComponentChildren;
}) {
  return (
    <div class="card scrolls" role="region" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th scope="col" class={heading.startsWith("#") ? "number" : ""}>
                {heading.replace(/^#/, "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** The page changes nothing. It gives the command that would. */
export function Command({ text }: { text: string }) {
  const [label, setLabel] = useState("Copy");
  useEffect(() => setLabel("Copy"), [text]);
  const copy = (): void =>
    void navigator.clipboard.writeText(text).then(
      () => setLabel("Copied"),
      () => setLabel("Not allowed"),
    );
  return (
    <div class="command">
      <code>
        <Text>{text}</Text>
      </code>
      <button onClick={copy} aria-live="polite">
        {label}
      </button>
    </div>
  );
}

/** The label of the pager's link that was just followed. The pager itself is removed while the next page loads. */
let followed: string | undefined;

/** `address` is that of any page. A page of large rows may have fewer than the usual number. */
export function Pager({
  address,
  shown,
  hasMore,
  noun,
}: {
  address: Address;
  shown: number;
  hasMore: boolean;
  noun: string;
}) {
  const offset = Number(address.offset ?? 0);
  const at = (start: number): Address => ({
    ...address,
    row: undefined,
    offset: start > 0 ? String(start) : undefined,
  });
  const nav = useRef<HTMLElement>(null);
  // Give the focus back, unless the reader has moved it meanwhile, so that Enter turns page after page.
  useEffect(() => {
    const links = followed && document.activeElement === document.body ? [...nav.current!.querySelectorAll("a")] : [];
    (links.find(({ text }) => text === followed) ?? links[0])?.focus({ preventScroll: true });
    followed = undefined;
  }, [offset]);
  const remember = ({ target }: MouseEvent): void => void (followed = (target as Element).closest("a")?.text);
  return (
    <nav class="pager" aria-label="Pages" ref={nav} onClickCapture={remember}>
      <span class="quiet">{shown > 0 && `${noun} ${number(offset + 1)} to ${number(offset + shown)}`}</span>
      {offset > 0 && (
        <Link class="button" to={at(offset - PAGE_SIZE)}>
          Previous
        </Link>
      )}
      {hasMore && (
        <Link class="button" to={at(offset + shown)}>
          Next
        </Link>
      )}
    </nav>
  );
}
