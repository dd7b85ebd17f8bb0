/** The calls that one pass has under way, and the lanes that it has been granted for them. */
import { LIMITS } from "../lib/limits.ts";
import type { Port } from "./port.ts";

export class Lanes {
  readonly #port: Pick<Port, "claimLanes">;
  /** A pass that came with none gives them back between calls. */
  readonly #reserved: number;
  #granted: number;
  #wanted = 0;
  #underWay = 0;
  #claiming: Promise<boolean> | undefined;
  /** The most calls that were under way while one of them was slow. */
  slowPeak = 0;

  constructor(port: Pick<Port, "claimLanes">, reserved: number) {
    this.#port = port;
    this.#reserved = this.#granted = reserved;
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
      if (!(await this.#claim(mayMove()))) return false;
    }
    this.#underWay++;
    return true;
  }

  /** For work that may not call out at all. It claims nothing unless it outlasts the turn. */
  enterUnclaimed(): void {
    this.#wanted++;
    this.#underWay++;
  }

  /** Called with each turn of the pass. */
  claimForLasting(): void {
    if (this.#underWay > 0 && this.needed > this.#granted) this.#claim(false).catch(() => {});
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

  #claim(mayMove: boolean): Promise<boolean> {
    const count = this.needed;
    this.#claiming ??= this.#port.claimLanes(count, mayMove).then((isGranted) => {
      this.#claiming = undefined;
      if (isGranted) this.#granted = count;
      this.#giveBack();
      return isGranted;
    });
    return this.#claiming;
  }

  #giveBack(): void {
    if (this.#reserved > 0 || this.#wanted > 0 || this.#granted === 0) return;
    this.#granted = 0;
    this.#port.claimLanes(0, false).catch(() => {});
  }
}
