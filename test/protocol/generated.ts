/** What the parsers' property tests share. */
import * as fc from "fast-check";

export const SEEDED = { seed: 18, numRuns: 300 };

/** Text that comes close to a grammar because it is made of its pieces. */
export const madeOf = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 5 });

/** Any text, or text made of these pieces. */
export const near = (...pieces) => fc.oneof(fc.string({ unit: "binary" }), madeOf(...pieces));

/** Like `near`, but only what an HTTP header can carry. */
export const nearHeader = (...pieces) =>
  fc
    .oneof(
      fc.uint8Array().map((bytes) => String.fromCharCode(...bytes)),
      madeOf(...pieces),
    )
    .map((text) => text.replace(/[\0\r\n]/g, ""));

/** The text with a few characters taken out, or put in, at one place. */
export const damaged = (text, inserted = fc.string({ maxLength: 2 })) =>
  fc
    .tuple(fc.nat(text.length), fc.nat(2), inserted)
    .map(([at, taken, put]) => text.slice(0, at) + put + text.slice(at + taken));

export const json = fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.parse(JSON.stringify(value)));
