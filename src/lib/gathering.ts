/** From this many, more are likely on their way. */
const CROWD = 4;
const CROWD_WAIT = 2;

/**
 * Lets writes that arrive together be made together, so that they share one flush. They wait for
 * one turn of the event loop, or for two milliseconds if the last gathering was a crowd.
 */
export class Gathering {
  #pending: Promise<void> | undefined;
  #size = 0;

  join(): Promise<void> {
    if (!this.#pending) {
      this.#pending = scheduler.wait(this.#size >= CROWD ? CROWD_WAIT : 0).then(() => {
        this.#pending = undefined;
      });
      this.#size = 0;
    }
    this.#size++;
    return this.#pending;
  }
}
