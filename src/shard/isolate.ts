/**
 * What the shards in one isolate share: its memory, and its fate.
 *
 * A task that kills the runtime takes every task in its isolate with it, and they cannot be told
 * apart afterwards. So a task that has been interrupted twice is a suspect and is run alone: the
 * innocent then finish, and only the guilty one goes on being counted.
 *
 * Suspects never run beside each other. Other work is waited for and held back for a short time
 * only, which bounds what a burst of deploys can cost. Work that goes on beside a suspect risks
 * no more than becoming one.
 */

import { MiB } from "../lib/bytes.ts";
import { SECOND } from "../lib/duration.ts";
import { HEARTBEAT } from "./alarm.ts";

const PATIENCE = 30 * SECOND;

/** A pass holds its message, and perhaps its files decoded and a result as large. */
const MAX_BYTES = 24 * MiB;

/** What one shard is doing in this isolate. */
export interface Seat {
  passes: number;
  /** Of the large messages that those passes hold. */
  bytes: number;
  hasSuspectRunning: boolean;
  /** Since when it has had suspects, queued or running. */
  suspectsSince: number | undefined;
}

/** Shared by the shards in this isolate. A shard that dies cannot leave, so seats expire. */
const seats = new Map<string, Seat & { seenAt: number }>();

export function takeSeat(shard: string, seat: Seat): void {
  if (seat.passes === 0 && seat.suspectsSince === undefined) seats.delete(shard);
  else seats.set(shard, { ...seat, seenAt: Date.now() });
}

function occupied(): Seat[] {
  for (const [shard, { seenAt }] of seats) {
    if (Date.now() - seenAt > 3 * HEARTBEAT) seats.delete(shard);
  }
  return [...seats.values()];
}

function isPatient({ suspectsSince }: Pick<Seat, "suspectsSince">): boolean {
  return suspectsSince !== undefined && Date.now() - suspectsSince < PATIENCE;
}

export function hasMemoryFor(bytes: number | undefined): boolean {
  if (bytes === undefined) return true;
  const held = occupied().reduce((sum, seat) => sum + seat.bytes, 0);
  return held === 0 || held + bytes <= MAX_BYTES;
}

export function mayStartOrdinary(): boolean {
  return !occupied().some(isPatient);
}

export function mayStartSuspect(suspectsSince: number | undefined): boolean {
  const others = occupied();
  if (others.some(({ hasSuspectRunning }) => hasSuspectRunning)) return false;
  return !isPatient({ suspectsSince }) || others.every(({ passes }) => passes === 0);
}
