/** Shows what partners, peers and models wrote. Whatever is left out is said to be left out. */
import { byteLength } from "../../lib/bytes.ts";
import { isObject } from "../../lib/json.ts";
import type { Part } from "../../protocol/types.ts";
import { code, link, small } from "./elements.ts";
import { count } from "./format.ts";
import { type Content, type Html, html, marked } from "./html.ts";

/** How many more characters may be shown, and whether any have been left out. */
export interface Room {
  left: number;
  isClipped?: boolean;
}

/** What a member costs beside its text, so that a long list of small ones is bounded too. */
const MEMBER_COST = 20;

/** Deeper than this, nesting would leave no width to read in. */
const MAX_DEPTH = 4;

export function showText(text: string, room: Room): Content {
  const shown = text.slice(0, Math.max(0, room.left));
  room.left -= shown.length;
  const rest = text.length - shown.length;
  return [marked(shown), rest > 0 && leftOut(count(rest, "more character"), room)];
}

export function showValue(value: unknown, room: Room, depth = 0): Html {
  if (typeof value === "string" && /\S/.test(value)) {
    return html`<div class="text">${showText(value, room)}</div>`;
  }
  const members = isObject(value) || Array.isArray(value) ? Object.entries(value) : [];
  if (members.length === 0 || depth === MAX_DEPTH) {
    return html`<div class="text">${code(showText(JSON.stringify(value ?? null), room))}</div>`;
  }
  const isList = Array.isArray(value);
  const items = showEach(members, room, ([key, member]) => {
    const name = !isList && showText(key, room);
    const shown = showValue(member, room, depth + 1);
    return isList ? html`<li>${shown}</li>` : html`<dt>${name}</dt><dd>${shown}</dd>`;
  });
  return isList ? html`<ol class="value">${items}</ol>` : html`<dl class="value">${items}</dl>`;
}

/** A file is downloaded from `source` and its position. One at a URL is named, never linked. */
export function showParts(parts: readonly Part[], source: string, room: Room): Content {
  return showEach(parts, room, (part, index) => {
    if ("text" in part) return showValue(part.text, room);
    if ("data" in part) return showValue(part.data, room);
    const name = showText(part.filename || "Unnamed file", room);
    const place = "raw" in part ? count(byteLength(part.raw, "base64"), "byte") : part.url;
    return html`<p class="file text">${"raw" in part ? link(`${source}/${index}`, name) : name}${small(
      showText([part.mediaType, place].filter(Boolean).join(" · "), room),
    )}</p>`;
  });
}

export function showEach<Item>(
  items: readonly Item[],
  room: Room,
  show: (item: Item, index: number) => Content,
): Content {
  const shown: Content[] = [];
  for (const [index, item] of items.entries()) {
    if (room.left <= 0) return [shown, leftOut(count(items.length - index, "more item"), room)];
    shown.push(show(item, index));
    room.left -= MEMBER_COST;
  }
  return shown;
}

function leftOut(what: string, room: Room): Html {
  room.isClipped = true;
  return html`<mark>… ${what} not shown</mark>`;
}
