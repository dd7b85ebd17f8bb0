/**
 * Where passes run. The shard and each of its runners have six lanes, and a pass is put where it
 * has one for each call that it makes at once, so that no call waits for another task's connection.
 */
import { LIMITS } from "../../lib/limits.ts";
import type { SkillDefinition } from "../../skill/types.ts";

/** A pass's lanes in one object: the shard, which is 0, or one of its runners. */
export interface Reservation {
  readonly object: number;
  lanes: number;
}

/** A skill's figure falls only after so many passes in a row have needed less. */
const LESSER_PASSES = 16;

/** What each skill's passes have needed of late, in this isolate. A quick skill needs none. */
const learnt = new WeakMap<SkillDefinition, { lanes: number; lesser: number }>();

/** Until a skill has shown itself quick, it is taken to make one slow call at a time. */
export function lanesFor(skill: SkillDefinition): number {
  return learnt.get(skill)?.lanes ?? 1;
}

export function learn(skill: SkillDefinition, lanes: number): void {
  const known = learnt.get(skill);
  if (known && lanes < known.lanes && ++known.lesser < LESSER_PASSES) return;
  learnt.set(skill, { lanes, lesser: 0 });
}

export class Placement {
  /** The lanes that are taken, by object. */
  readonly #taken: number[] = [0];

  /** The lowest object with room, so that as few as possible are awake. */
  place(lanes: number, { onRunner }: { onRunner: boolean }): Reservation {
    const needed = onRunner ? Math.max(lanes, 1) : lanes;
    let object = onRunner ? 1 : 0;
    while (needed > 0 && (this.#taken[object] ?? 0) + needed > LIMITS.lanes) object++;
    const reservation = { object, lanes: 0 };
    this.resize(reservation, needed);
    return reservation;
  }

  hasRoom({ object, lanes: own }: Reservation, lanes: number): boolean {
    return (this.#taken[object] ?? 0) - own + lanes <= LIMITS.lanes;
  }

  resize(reservation: Reservation, lanes: number): void {
    this.#taken[reservation.object] =
      (this.#taken[reservation.object] ?? 0) - reservation.lanes + lanes;
    reservation.lanes = lanes;
  }
}
