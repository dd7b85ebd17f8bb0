/** JSON text from a caller: taken exactly as it was sent, or refused. */
import { type Json, MAX_JSON_DEPTH } from "../lib/json.ts";
import { LIMITS } from "../lib/limits.ts";
import { ApiError, invalidField, invalidFields } from "./errors.ts";
import { findLosses, type Loss, TOO_DEEP } from "./losses.ts";
import { violation } from "./validate.ts";

/** Parsed, an empty object takes twenty times its text, so size alone does not bound memory. */
const MAX_CONTAINERS = 500_000;

/**
 * Reads JSON that came as text or as a file, as strictly as a request's body. Gives nothing for
 * text that is not JSON, and throws, naming the field from `root`, for JSON that would not survive.
 */
export function parseJsonText(text: string, root: string): Json | undefined {
  const json = text.replace(/^\uFEFF/, "");
  if (/^\s*[[{]/.test(json)) nestingWatch(root)(json);
  let value: Json;
  try {
    value = JSON.parse(json);
  } catch {
    return undefined;
  }
  refuseLosses(findLosses(json), root);
  return value;
}

export function refuseLosses(losses: Loss[], root = ""): void {
  if (losses.length === 0) return;
  throw invalidFields(losses.map(({ path, description }) => violation(root, path, description)));
}

/**
 * Passes pieces of JSON text through, and throws once parsing them would cost too much. It leaves
 * room for an envelope: `findLosses` checks the exact depth.
 */
export function nestingWatch(field: string): { (piece: string): string; surplus(): number } {
  const { container, value, partner: heaviest } = LIMITS.memory;
  let length = 0;
  let values = 0;
  let depth = 0;
  let containers = 0;
  let isQuoted = false;
  let isEscaped = false;
  /** What the values so far weigh beyond their text. */
  const surplus = (): number => containers * container + values * value;
  const watch = (piece: string): string => {
    length += piece.length;
    for (let at = 0; at < piece.length; at++) {
      const character = piece[at];
      if (isEscaped) isEscaped = false;
      else if (character === '"') isQuoted = !isQuoted;
      else if (isQuoted) isEscaped = character === "\\";
      else if (character === ",") values++;
      else if (character === "}" || character === "]") depth--;
      else if (character === "{" || character === "[") {
        containers++;
        if (++depth > MAX_JSON_DEPTH + 1) throw invalidField(field, TOO_DEEP);
      }
    }
    if (containers <= MAX_CONTAINERS && length + surplus() <= heaviest) return piece;
    throw new ApiError(
      "TOO_LARGE",
      containers > MAX_CONTAINERS
        ? `${field}: JSON may hold at most ${MAX_CONTAINERS} objects and lists`
        : `${field}: this JSON holds too many values to be parsed in memory; its first ${values} ` +
            "are as many as fit. Split it, or send it as a file.",
    );
  };
  return Object.assign(watch, { surplus });
}
