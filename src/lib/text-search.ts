/**
 * Finds any of many traces in text of any length, in one pass. Only letters and digits count, so
 * spacing, wrapping, case and UTF-16 hide nothing.
 */

/** A trace is at least this long. Anything shorter turns up in honest text. */
export const SHORTEST = 8;

const UNKNOWN = 0;
const IGNORED = 1;
const BLOCK = 16 * 1024;

/** What each UTF-16 unit counts as, filled in as it is met. */
const folded = new Uint16Array(0x10000);

function fold(unit: number): number {
  const character = String.fromCharCode(unit);
  // Through the capital, so that both small sigmas meet.
  const capital = character.toUpperCase().length === 1 ? character.toUpperCase() : character;
  folded[unit] = /[\p{L}\p{N}]/u.test(character) ? capital.toLowerCase().charCodeAt(0) : IGNORED;
  return folded[unit];
}

/** The letters and digits of a text, as a search sees them. */
export function squeeze(text: string): string {
  let squeezed = "";
  for (let at = 0; at < text.length; at++) {
    const unit = fold(text.charCodeAt(at));
    if (unit !== IGNORED) squeezed += String.fromCharCode(unit);
  }
  return squeezed;
}

/** Each unit is shifted out again after `SHORTEST` more, so this is a hash of the last so many. */
function roll(hash: number, unit: number): number {
  return ((hash << (32 / SHORTEST)) + unit) | 0;
}

function slotOf(hash: number): number {
  return Math.imul(hash, 0x9e3779b1) >>> 16;
}

/** Squeezed traces, arranged by how they end. */
export class Traces<Owner> {
  /** Rules out nearly every position without a look at the map. */
  readonly mayEnd: Uint8Array = new Uint8Array(0x10000);
  readonly byEnding: Map<number, { trace: string; owner: Owner }[]> = new Map();
  longest = 0;

  add(trace: string, owner: Owner): void {
    let hash = 0;
    for (let at = 0; at < trace.length; at++) hash = roll(hash, trace.charCodeAt(at));
    this.mayEnd[slotOf(hash)] = 1;
    const alike = this.byEnding.get(hash) ?? [];
    alike.push({ trace, owner });
    this.byEnding.set(hash, alike);
    this.longest = Math.max(this.longest, trace.length);
  }
}

/** A search through one text, which may come in pieces. */
export class Search<Owner> {
  readonly #traces: Traces<Owner>;
  readonly #found: Set<Owner>;
  /** The squeezed text, of which enough is kept to hold any trace. */
  readonly #recent: Uint16Array;
  #length = 0;
  #hash = 0;

  /** The owner of each trace that turns up is added to `found`. */
  constructor(traces: Traces<Owner>, found: Set<Owner>) {
    this.#traces = traces;
    this.#found = found;
    this.#recent = new Uint16Array(traces.longest + BLOCK);
  }

  /** Starts another text, so that no trace is found across the two. */
  restart(): void {
    this.#length = 0;
  }

  read(text: string): void {
    const { longest } = this.#traces;
    for (let from = 0; from < text.length; from += BLOCK) {
      if (this.#length > longest) {
        this.#recent.copyWithin(0, this.#length - longest, this.#length);
        this.#length = longest;
      }
      const start = this.#length;
      this.#append(text, from, Math.min(from + BLOCK, text.length));
      this.#scan(start);
    }
  }

  #append(text: string, from: number, to: number): void {
    const recent = this.#recent;
    let length = this.#length;
    for (let at = from; at < to; at++) {
      const code = text.charCodeAt(at);
      const known = folded[code] ?? UNKNOWN;
      const unit = known === UNKNOWN ? fold(code) : known;
      recent[length] = unit;
      // One unless it is ignored, without a branch that the processor would often guess wrong.
      length += (IGNORED - unit) >>> 31;
    }
    this.#length = length;
  }

  #scan(from: number): void {
    const { mayEnd } = this.#traces;
    const recent = this.#recent;
    const length = this.#length;
    let hash = this.#hash;
    for (let at = from; at < length; at++) {
      hash = roll(hash, recent[at] ?? 0);
      if (mayEnd[slotOf(hash)] === 1) this.#compare(hash, at + 1);
    }
    this.#hash = hash;
  }

  #compare(hash: number, end: number): void {
    for (const { trace, owner } of this.#traces.byEnding.get(hash) ?? []) {
      const start = end - trace.length;
      let same = 0;
      while (same < trace.length && this.#recent[start + same] === trace.charCodeAt(same)) same++;
      if (same === trace.length) this.#found.add(owner);
    }
  }
}
