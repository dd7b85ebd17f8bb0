/** A2A 0.3, as a translation to and from 1.0. */
export * from "./replies.ts";
export * from "./requests.ts";
