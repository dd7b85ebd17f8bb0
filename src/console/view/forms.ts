/** Forms that work with no script, and that come back as they were typed when they are refused. */
import { randomHex } from "../../lib/bytes.ts";
import { fold } from "./elements.ts";
import { type Content, type Html, html, verbatim } from "./html.ts";

export type Fields = Record<string, string | undefined>;

/** Why a request was refused. */
export interface Refused {
  status: number;
  message: string;
  /** The names of the fields at fault. */
  faults: string[];
  /** What was posted, if it was a form. Its field `form` says which one. */
  typed: Fields;
}

/** The page that forms are drawn on. */
export interface Sheet {
  /** Its address, to which each form leads back. */
  here: string;
  refused?: Refused;
  /** The actions of the forms that have been drawn so far. */
  drawn: Set<string>;
}

/** A value, and the text that stands for it. */
export type Choice = [value: string, text: string];

interface InputOptions {
  value?: string | number;
  type?: "text" | "url" | "email" | "date" | "month" | "password";
  isRequired?: boolean;
  hint?: Content;
}

/** The controls of one form. Each shows its own value or, after a refusal, what was typed. */
export interface Controls {
  /** Empty unless this form was refused. */
  typed: Fields;
  input(title: string, name: string, options?: InputOptions): Html;
  textarea(title: Content, name: string, value?: string, rows?: number): Html;
  checkbox(title: Content, name: string, options?: { isOn?: boolean; isRequired?: boolean }): Html;
  select(title: string, name: string, choices: Choice[], value?: string): Html;
  /**
   * A second button, which sends the form elsewhere, whatever the form still lacks. With a warning
   * it takes two steps.
   */
  alternative(text: string, action: string, warning?: string | false): Html;
}

type Body = (controls: Controls) => Content;

/** Each drawing has an id of its own, by which a double click or a reload is known. */
export function form(sheet: Sheet, action: string, body: Body): Html {
  const refused = refusalAt(sheet, action);
  sheet.drawn.add(action);
  // The first try may have got through before it was cut off, so a second one is its repeat.
  const drawing = refused?.typed.drawing ?? randomHex(16);
  return html`<form method="post" action="${withBack(sheet, action)}">${
    refused && complaint(refused.message)
  }${body(controlsOf(sheet, refused))}${hidden({ form: action, drawing })}</form>`;
}

/** A form behind its title. It is open if it was refused. */
export function foldedForm(
  sheet: Sheet,
  title: string,
  action: string,
  body: Body,
  isOpen = false,
): Html {
  return fold(title, form(sheet, action, body), isOpen || !!refusalAt(sheet, action));
}

/** An action that cannot be undone takes two steps, and says what it does in between. */
export function twoStep(
  sheet: Sheet,
  text: string,
  warning: Content,
  action: string,
  more?: Body,
  isOpen?: boolean,
): Html {
  const body: Body = (controls) => [
    html`<p>${warning}</p>`,
    more?.(controls),
    button(text, "danger"),
  ];
  return foldedForm(sheet, `${text}…`, action, body, isOpen);
}

/** A form that is only its button. */
export function action(sheet: Sheet, text: string, path: string, look?: "primary"): Html {
  return form(sheet, path, () => button(text, look));
}

export function button(text: string, look: "primary" | "danger" | "" = ""): Html {
  return html`<button class="${look}">${text}</button>`;
}

export function hidden(fields: Fields): Html[] {
  return Object.entries(fields).map(
    ([name, value = ""]) => html`<input type="hidden" name="${name}" value="${verbatim(value)}">`,
  );
}

/** It takes the focus, so that the browser scrolls to it and a screen reader says it. */
export function complaint(message: Content): Html {
  return html`<div class="notice bad" role="alert" tabindex="-1" autofocus>${message}</div>`;
}

function refusalAt({ refused }: Sheet, action: string): Refused | undefined {
  return refused?.typed.form === action ? refused : undefined;
}

export function controlsOf(sheet: Sheet, refused?: Pick<Refused, "typed" | "faults">): Controls {
  const typed = refused?.typed ?? {};
  const shown = (name: string, value: string | number = ""): string =>
    refused ? (typed[name] ?? "") : `${value}`;
  const named = (name: string): Html =>
    html`name="${name}" ${refused?.faults.includes(name) && html`aria-invalid="true"`}`;
  return {
    typed,
    input(title, name, { value, type = "text", isRequired, hint } = {}) {
      // A secret is never written into a page.
      const content =
        type === "password"
          ? html`autocomplete="new-password"`
          : html`value="${verbatim(shown(name, value))}"`;
      return html`<label>${title}<input type="${type}" ${named(name)} ${content} ${
        isRequired && "required"
      }>${hint && html`<small>${hint}</small>`}</label>`;
    },
    // A browser drops the first line break, so the text's own is kept by giving it one.
    textarea: (title, name, value, rows = 2) =>
      html`<label>${title}<textarea ${named(name)} rows="${rows}" dir="auto">\n${verbatim(shown(name, value))}</textarea></label>`,
    checkbox: (title, name, { isOn, isRequired } = {}) =>
      html`<label class="check"><input type="checkbox" ${named(name)} ${
        shown(name, isOn ? "on" : "") && "checked"
      } ${isRequired && "required"}><span>${title}</span></label>`,
    select: (title, name, choices, value) =>
      html`<label>${title}<select ${named(name)}>${choices.map(
        ([option, text]) =>
          html`<option value="${verbatim(option)}" label="${text}" ${
            option === shown(name, value) && "selected"
          }>${option}</option>`,
      )}</select></label>`,
    alternative(text, path, warning) {
      const shown = html`<button class="danger" formaction="${withBack(sheet, path)}" formnovalidate>${text}</button>`;
      return warning
        ? fold(`${text}…`, html`<div class="card"><p>${warning}</p>${shown}</div>`)
        : shown;
    },
  };
}

/** In the address and not the body, which is not read from a visitor whose sign-in has expired. */
function withBack({ here }: Sheet, action: string): string {
  return `${action}${action.includes("?") ? "&" : "?"}back=${encodeURIComponent(here)}`;
}
