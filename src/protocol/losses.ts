/** Finds what `JSON.parse` lets through but would not give back as it was sent. */
import { MAX_JSON_DEPTH } from "../lib/json.ts";

export interface Loss {
  path: (string | number)[];
  description: string;
  /** A number, as it was written. */
  literal?: string;
}

export const TOO_DEEP = `JSON may be nested at most ${MAX_JSON_DEPTH} deep`;

const MAX_LOSSES = 20;
const NUMBER = /-?[\d.]+(?:[eE][+-]?\d+)?/y;
const SURROGATE_ESCAPE = /\\u[dD][89a-fA-F]/;

/** The most digits that survive any trip through a double, and the most that one ever needs. */
const SAFE_DIGITS = 15;
const DOUBLE_DIGITS = 17;

/**
 * Scans valid JSON text for repeated keys, lone surrogates, numbers that a double cannot hold and
 * nesting past the limit. `envelope` is how many levels around the request do not count.
 */
export function findLosses(text: string, envelope = 0): Loss[] {
  const losses: Loss[] = [];
  const path: Loss["path"] = [];
  /** For each open object its keys so far, and for each open array nothing. */
  const open: (Set<string> | undefined)[] = [];
  // Decoded text is well formed, so only an escape can make half of a pair.
  const hasSurrogates = SURROGATE_ESCAPE.test(text);
  let keys: Set<string> | undefined;
  const report = (description: string, literal?: string): void => {
    losses.push({ path: [...path], description, literal });
  };

  for (let at = 0; at < text.length && losses.length < MAX_LOSSES; at++) {
    const character = text.charAt(at);
    if (character === '"') {
      const end = endOfString(text, at);
      if (keys || hasSurrogates) {
        const value = unquote(text.slice(at, end + 1));
        if (keys) path[path.length - 1] = value;
        if (keys?.has(value)) report("is given twice; send it once");
        if (!value.isWellFormed()) report("holds a lone surrogate, which is half of a character");
        keys?.add(value);
        keys = undefined;
      }
      at = end;
    } else if (character === "{" || character === "[") {
      if (open.length === MAX_JSON_DEPTH + envelope) {
        return [...losses, { path: path.slice(0, 4 + envelope), description: TOO_DEEP }];
      }
      keys = character === "{" ? new Set() : undefined;
      open.push(keys);
      path.push(0);
    } else if (character === "}" || character === "]") {
      keys = undefined;
      open.pop();
      path.pop();
    } else if (character === ",") {
      keys = open.at(-1);
      if (!keys) path.push(Number(path.pop()) + 1);
    } else if (character === "-" || (character >= "0" && character <= "9")) {
      NUMBER.lastIndex = at;
      const literal = NUMBER.exec(text)?.[0] ?? character;
      if (!survives(literal)) {
        report("is a number that a double cannot hold exactly; send it as a string", literal);
      }
      at += literal.length - 1;
    }
  }
  return losses;
}

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); ; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return end;
  }
}

function unquote(literal: string): string {
  return literal.includes("\\") ? JSON.parse(literal) : literal.slice(1, -1);
}

/** Whether a number comes back with the value that its sender meant. */
function survives(literal: string): boolean {
  const hasExponent = /e/i.test(literal);
  if (literal.length <= SAFE_DIGITS && !hasExponent) return true;
  const value = Number(literal);
  if (!Number.isFinite(value)) return false;
  const isHuge = Math.abs(value) > Number.MAX_SAFE_INTEGER;
  // Written in full it is an integer, which Python and others would not get back from 1e+23.
  if (isHuge && !hasExponent) return literal.replace(/\.0+$/, "") === String(value);
  const digits = significantDigits(literal);
  if (digits === significantDigits(String(value))) return true;
  if (value === 0) return false;
  // Many printers give a double more digits than it needs: 0.1 as 0.10000000000000001.
  if (!isHuge && digits.length <= DOUBLE_DIGITS) return true;
  return digits === significantDigits(value.toPrecision(Math.min(digits.length, 100)));
}

function significantDigits(literal: string): string {
  return /[1-9](?:\d*[1-9])?/.exec(literal.replace(/[eE].*|\./g, ""))?.[0] ?? "";
}
