// The address holds all the state of a view, so each can be reloaded, kept and gone back to.
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";

export type Address = Readonly<Record<string, string | undefined>>;

const current = (): Address => Object.fromEntries(new URLSearchParams(location.search));

export function queryOf(address: Address): string {
  const given = Object.entries(address).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return `?${new URLSearchParams(given).toString()}`;
}

export function go(address: Address, how: "pushState" | "replaceState" = "pushState"): void {
  history[how](null, "", queryOf(address));
  dispatchEvent(new PopStateEvent("popstate"));
}

export function useAddress(): Address {
  const [, setQuery] = useState(location.search);
  useEffect(() => {
    const update = (): void => setQuery(location.search);
    update();
    addEventListener("popstate", update);
    return () => removeEventListener("popstate", update);
  }, []);
  return current();
}

interface LinkProps {
  readonly to: Address;
  readonly class?: string;
  readonly isCurrent?: boolean;
  readonly isExpanded?: boolean;
  readonly children: ComponentChildren;
}

export function Link({ to, isCurrent, isExpanded, ...rest }: LinkProps) {
  const follow = (event: MouseEvent): void => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const { table, view } = current();
    go(to);
    if (to.table !== table || to.view !== view) scrollTo(0, 0);
  };
  return (
    <a
      {...rest}
      href={queryOf(to)}
      onClick={follow}
      aria-current={isCurrent ? "page" : undefined}
      aria-expanded={isExpanded}
    />
  );
}

/** Its fields become parameters of the address, beside those in `keep`. */
export function Form({ keep, action, children }: { keep: Address; action: string; children: ComponentChildren }) {
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    go({ ...keep, ...(Object.fromEntries(new FormData(event.currentTarget as HTMLFormElement)) as Address) });
  };

  return (
    <form class="controls" onSubmit={submit}>
      {children}
      <button class="primary">{action}</button>
    </form>
  );
}

export function Field({ name, label, hint, isWide }: { name: string; label: string; hint: string; isWide?: boolean }) {
  const given = current()[name] ?? "";
  const [text, setText] = useState(given);
  // After a step back, the field shows what the address says.
  useEffect(() => setText(given), [given]);
  return (
    <label class={isWide ? "wide" : ""}>
      {label}
      <input
        name={name}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        placeholder={hint}
        spellcheck={false}
        autocomplete="off"
      />
    </label>
  );
}
