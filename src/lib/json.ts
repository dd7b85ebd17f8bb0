export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

declare const encodes: unique symbol;

/** JSON text that remembers its type, so that it can be stored and served without being parsed. */
export type Encoded<T> = string & { readonly [encodes]: T };

export function encode<T>(value: T): Encoded<T> {
  // The brand exists only in the type system.
  return JSON.stringify(value) as Encoded<T>;
}

export function decode<T>(text: Encoded<T>): T {
  return JSON.parse(text);
}

/** Puts encoded members together as an object, without parsing them. */
export function splice<T>(members: { [K in keyof T]: Encoded<T[K]> | undefined }): Encoded<T> {
  let text = "";
  for (const name in members) {
    if (members[name] !== undefined) text += `${text ? "," : ""}"${name}":${members[name]}`;
  }
  // As above. Names come from the code, so they need no escaping.
  return `{${text}}` as Encoded<T>;
}

export function spliceList<T>(items: readonly Encoded<T>[]): Encoded<T[]> {
  // As above.
  return `[${items.join(",")}]` as Encoded<T[]>;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Freezes plain objects and arrays all the way down, and leaves other objects alone. */
export function deepFreeze<T>(value: T): T {
  if (Array.isArray(value) || isPlainObject(value)) {
    for (const member of Object.values(value)) deepFreeze(member);
    Object.freeze(value);
  }
  return value;
}

/** The path to a member, spelled as in JavaScript: `input.codes[2]`. */
export function formatPath(root: string, path: readonly PropertyKey[]): string {
  return path.reduce<string>((text, key) => {
    if (typeof key === "number") return `${text}[${key}]`;
    return text === "" ? String(key) : `${text}.${String(key)}`;
  }, root);
}

export const MAX_JSON_DEPTH = 64;

/**
 * Says where and why JSON would lose or change part of a value: `result.at is a Date`.
 * An `undefined` property counts as absent.
 */
export function whyNotJson(value: unknown, root: string): string | undefined {
  const path: PropertyKey[] = [];
  const visit = (member: unknown): string | undefined => {
    if (member === null || typeof member === "boolean") return undefined;
    if (typeof member === "number") return Number.isFinite(member) ? undefined : `is ${member}`;
    if (typeof member === "string") {
      return member.isWellFormed() ? undefined : "holds a lone surrogate";
    }
    if (member === undefined) return "is undefined";
    if (typeof member !== "object") return `is a ${typeof member}`;
    const isArray = Array.isArray(member);
    if (!isArray && !isPlainObject(member)) {
      return `is an instance of ${member.constructor?.name ?? "a class"}`;
    }
    if (path.length >= MAX_JSON_DEPTH) {
      path.length = 1;
      return `is circular or nested more than ${MAX_JSON_DEPTH} deep`;
    }
    for (const [key, child] of isArray ? member.entries() : Object.entries(member)) {
      if (child === undefined && !isArray) continue;
      path.push(key);
      const why = visit(key) ?? visit(child);
      if (why) return why;
      path.pop();
    }
    return undefined;
  };
  const why = visit(value);
  return why && `${formatPath(root, path).toWellFormed()} ${why}`;
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (!isObject(value)) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  // Not compared with `Object.prototype`, which differs between realms.
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** What a trip through JSON gives, for a value that `whyNotJson` passes. It shares the strings. */
export function copyJson<T>(value: T): T {
  // A copy has the type of its original. Adding zero turns -0 into 0, as JSON does.
  if (typeof value === "number") return (value + 0) as T;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyJson) as T;
  // Spreading first makes every key the copy's own, even `__proto__`.
  const copy = { ...value };
  for (const key in copy) {
    if (copy[key] === undefined) delete copy[key];
    else copy[key] = copyJson(copy[key]);
  }
  return copy;
}
