/** A tool's input and result as JSON for the record, and back. */
import { fromBase64, toBase64 } from "../lib/bytes.ts";
import { canonical } from "../lib/digest.ts";
import { isObject, type Json } from "../lib/json.ts";

const BYTES = "waybill:bytes";

/** As `JSON.stringify` writes it, but with what that would drop, garble or throw on. */
export function toJson(value: unknown): Json | undefined {
  const text = JSON.stringify(value, function (this: object, key, written) {
    // A Buffer has made a list of numbers of itself by now.
    const member: unknown = Reflect.get(this, key);
    if (member instanceof Uint8Array) return { [BYTES]: toBase64(member) };
    if (member instanceof ArrayBuffer) return { [BYTES]: toBase64(new Uint8Array(member)) };
    if (member instanceof Map || member instanceof Set) return [...member];
    if (typeof written === "bigint") return String(written);
    if (typeof written === "string") return written.toWellFormed();
    if (!isObject(written) || Object.keys(written).every((key) => key.isWellFormed()))
      return written;
    return Object.fromEntries(
      Object.entries(written).map(([key, one]) => [key.toWellFormed(), one]),
    );
  });
  return text === undefined ? undefined : JSON.parse(text);
}

/** Bytes come back as a `Uint8Array`, and all else as the JSON that it became. */
export function fromJson(recorded: unknown): unknown {
  if (Array.isArray(recorded)) return recorded.map(fromJson);
  if (!isObject(recorded)) return recorded;
  if (typeof recorded[BYTES] === "string") return fromBase64(recorded[BYTES]);
  return Object.fromEntries(Object.entries(recorded).map(([key, one]) => [key, fromJson(one)]));
}

/** An input with its recorded values, where its schema has read the time or made an id anew. */
export function asRecorded(parsed: unknown, recorded: unknown): unknown {
  const current = toJson(parsed);
  if (current !== undefined && canonical(current) === canonical(recorded)) return parsed;
  if (typeof recorded === "string") {
    if (parsed instanceof Date && new Date(recorded).toJSON() === recorded)
      return new Date(recorded);
    if (typeof parsed === "bigint" && /^(?:0|-?[1-9]\d*)$/.test(recorded)) return BigInt(recorded);
  }
  const restore = (key: string | number, one: unknown): unknown =>
    asRecorded(Object.hasOwn(Object(parsed), key) ? Object(parsed)[key] : undefined, one);
  if (Array.isArray(recorded)) return recorded.map((one, index) => restore(index, one));
  if (!isObject(recorded) || BYTES in recorded) return fromJson(recorded);
  return Object.fromEntries(Object.entries(recorded).map(([key, one]) => [key, restore(key, one)]));
}
