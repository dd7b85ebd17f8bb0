import { setImmediate } from "node:timers";

export interface Rate {
  /** So many go at once, after a quiet spell. */
  burst: number;
  /** So many more go with each turn of the event loop. */
  eachTurn: number;
}

/** Spreads work over turns of the event loop, in order, so that other work goes on between. */
export class Pace {
  readonly #rate: Rate;
  readonly #waiting: (() => void)[] = [];
  #allowance: number;
  #isRefilling = false;

  constructor(rate: Rate) {
    this.#rate = rate;
    this.#allowance = rate.burst;
  }

  turn(): Promise<void> {
    return new Promise((go) => {
      this.#waiting.push(go);
      this.#letThrough();
    });
  }

  #letThrough(): void {
    const { burst, eachTurn } = this.#rate;
    for (const go of this.#waiting.splice(0, this.#allowance)) {
      this.#allowance--;
      go();
    }
    if (this.#isRefilling || this.#allowance === burst) return;
    this.#isRefilling = true;
    setImmediate(() => {
      this.#isRefilling = false;
      this.#allowance = Math.min(burst, this.#allowance + eachTurn);
      this.#letThrough();
    });
  }
}
