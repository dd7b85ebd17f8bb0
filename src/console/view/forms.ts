/** Forms that work with no script. */
import { fold } from "./elements.ts";
import { label } from "./format.ts";
import { type Content, type Html, html } from "./html.ts";

export type Fields = Record<string, string | undefined>;

export function form(action: string, ...body: Content[]): Html {
  return html`<form method="post" action="${action}">${body}</form>`;
}

export function buttons(...row: Content[]): Html {
  return html`<div class="row">${row}</div>`;
}

/** With `action`, it sends its form there instead, whatever the form still lacks. */
export function button(text: string, look: "primary" | "danger" | "" = "", action?: string): Html {
  const target = action && html`formaction="${action}" formnovalidate`;
  return html`<button class="${look}" ${target}>${text}</button>`;
}

/** An action that cannot be undone takes two steps, and says what it does in between. */
export function guarded(text: string, warning: string, action: string, more?: Content): Html {
  return fold(`${text}…`, form(action, html`<p>${warning}</p>`, more, button(text, "danger")));
}

export function input(title: string, name: string, value?: string, attributes?: Html): Html {
  return html`<label>${title}<input name="${name}" value="${value}" ${attributes}></label>`;
}

export function checkbox(title: Content, name: string, attributes?: Content): Html {
  return html`<label class="check"><input type="checkbox" name="${name}" ${attributes}><span>${title}</span></label>`;
}

/** A browser drops the first line break, so the text's own is kept by giving it one. */
export function textarea(title: Content, name: string, value = "", rows = 2): Html {
  return html`<label>${title}<textarea name="${name}" rows="${rows}">\n${value}</textarea></label>`;
}

/** A choice among `[value, text]` pairs, or the type of an input. */
export type Filter = string[][] | "text" | "date";

export function filters(query: Fields, fields: Record<string, Filter>): Html {
  const controls = Object.entries(fields).map(([name, choices]) =>
    typeof choices === "string"
      ? input(label(name), name, query[name], html`type="${choices}"`)
      : html`<label>${label(name)}<select name="${name}">${choices.map(
          ([value, text]) =>
            html`<option value="${value}" ${value === query[name] && "selected"}>${text}</option>`,
        )}</select></label>`,
  );
  return html`<form class="row filters" role="search">${controls}${button("Filter")}</form>`;
}

export function anyOf(values: Iterable<string>, textOf = label): string[][] {
  return [["", "All"], ...Array.from(values, (value) => [value, textOf(value)])];
}

export function nextPage(query: Fields, pageToken: string): Content {
  const search = Object.entries({ ...query, pageToken }).map(([name, value]) => [name, `${value}`]);
  return (
    pageToken &&
    html`<p><a rel="next" href="?${`${new URLSearchParams(search)}`}">Next page →</a></p>`
  );
}
