import { setImmediate } from "node:timers";

/** Lets so many callers through in one turn of the event loop, in order, so that other work goes on. */
export class Pace {
  readonly #eachTurn: number;
  readonly #waiting: (() => void)[] = [];
  #passed = 0;

  constructor(eachTurn: number) {
    this.#eachTurn = eachTurn;
  }

  turn(): Promise<void> {
    return new Promise((go) => {
      this.#waiting.push(go);
      this.#letThrough();
    });
  }

  #letThrough(): void {
    for (const go of this.#waiting.splice(0, this.#eachTurn - this.#passed)) {
      if (this.#passed++ === 0) setImmediate(() => this.#nextTurn());
      go();
    }
  }

  #nextTurn(): void {
    this.#passed = 0;
    this.#letThrough();
  }
}
