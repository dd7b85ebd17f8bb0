/** The calls that one pass has under way, and the lanes that it has been granted for them. */
import { LIMITS } from "../lib/limits.ts";
import type { Port } from "./port.ts";

export class Lanes {
  readonly #port: Pick<Port, "reserveLanes">;
  /** A pass that came with none gives them back between calls. */
  readonly #brought: number;
  #granted: number;
  #wanted = 0;
  #underWay = 0;
  #reserving: Promise<boolean> | undefined;
  /** The most calls that were under way while one of them was slow. */
  slowPeak = 0;

  constructor(port: Pick<Port, "reserveLanes">, brought: number) {
    this.#port = port;
    this.#brought = this.#granted = brought;
  }

  get needed(): number {
    return Math.min(this.#wanted, LIMITS.lanes);
  }

  get isIdle(): boolean {
    return this.#underWay === 0;
  }

  /** Says whether the call may begin here. If not, the pass must move. Its own calls never queue. */
  async enter(mayMove: () => boolean): Promise<boolean> {
    this.#wanted++;
    // Calls that are begun together are counted together.
    await undefined;
    while (this.needed > this.#granted) {
      if (!(await this.#reserve(mayMove()))) return false;
    }
    this.#underWay++;
    return true;
  }

  /** For work that may not call out at all. It reserves nothing unless it outlasts the turn. */
  enterUnreserved(): void {
    this.#wanted++;
    this.#underWay++;
  }

  /** Called with each turn of the pass. */
  reserveForLasting(): void {
    if (this.#underWay > 0 && this.needed > this.#granted) this.#reserve(false).catch(() => {});
  }

  leave(milliseconds: number): void {
    this.noteWork(milliseconds);
    this.#wanted--;
    this.#underWay--;
    this.#giveBack();
  }

  noteWork(milliseconds: number): void {
    if (milliseconds < LIMITS.slowCall) return;
    this.slowPeak = Math.max(this.slowPeak, this.needed, 1);
  }

  #reserve(mayMove: boolean): Promise<boolean> {
    const count = this.needed;
    this.#reserving ??= this.#port.reserveLanes(count, mayMove).then((isGranted) => {
      this.#reserving = undefined;
      if (isGranted) this.#granted = count;
      this.#giveBack();
      return isGranted;
    });
    return this.#reserving;
  }

  #giveBack(): void {
    if (this.#brought > 0 || this.#wanted > 0 || this.#granted === 0) return;
    this.#granted = 0;
    this.#port.reserveLanes(0, false).catch(() => {});
  }
}
