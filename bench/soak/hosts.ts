/** The servers that the agent calls: one for its steps' effects, and a webhook for each partner. */
import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import type { StreamResponse } from "../../src/protocol/types.ts";
import type { Answer, Behaviour, Received, Receiver } from "../../test/support/receiver.ts";
import type { Account, Books } from "./books.ts";
import type { Effect } from "./job.ts";
import type { Dice } from "./plan.ts";

export function effects(books: Books): Behaviour {
  return async ({ body }) => {
    const effect: Effect = JSON.parse(body);
    const account = books.accounts.get(effect.ticket);
    if (!account) throw new Error(`An effect came for no task: ${body}`);
    const stumbles = account.plan.stumblesAt === effect.position && !account.steps[effect.position];
    const token = books.takeEffect(account, effect);
    // Long enough for a kill to fall between an effect and its record.
    await sleep(20);
    return stumbles ? 500 : { status: 200, body: token };
  };
}

/** `"lose the reply"` takes the notification, and then breaks the connection. */
type Health = 200 | 503 | "hang" | "reset" | "lose the reply";

/** The third wait between tries is 15 s and the fourth a minute, which no run could sit out. */
const MOST_FAILURES = 2;

export class Hook {
  readonly #books: Books;
  readonly #receiver: Receiver;
  readonly #partner: number;
  readonly #signature: Webhook;
  readonly #failures = new Map<string, number>();

  constructor(books: Books, receiver: Receiver, partner: number, secret: string) {
    this.#books = books;
    this.#receiver = receiver;
    this.#partner = partner;
    this.#signature = new Webhook(secret);
    this.#become(200);
  }

  /** Falls ill and recovers until the signal, and is then healthy for good. */
  async misbehave(dice: Dice, longestIllness: number, signal: AbortSignal): Promise<void> {
    const spell = (bound: number): Promise<void> =>
      sleep(dice.below(bound), undefined, { signal }).catch(() => undefined);
    while (!signal.aborted) {
      const illness = dice.pick<Health>(503, "hang", "reset", "lose the reply");
      this.#become(illness);
      await spell(illness === "hang" ? longestIllness : 2000);
      this.#become(200);
      await spell(longestIllness);
    }
  }

  #become(health: Health): void {
    this.#receiver.behave((request) => this.#answer(request, health));
  }

  #answer(request: Received, health: Health): Answer {
    const id = request.headers["webhook-id"] ?? "";
    const failures = this.#failures.get(id) ?? 0;
    const treatment = failures < MOST_FAILURES ? health : 200;
    const account = this.#read(request);
    if (account && (treatment === 200 || treatment === "lose the reply")) {
      this.#accept(account, id, request.body);
    }
    if (treatment === 200) return 200;
    this.#failures.set(id, failures + 1);
    this.#books.count(`webhook calls met with: ${treatment}`);
    return treatment === "lose the reply" ? "reset" : treatment;
  }

  /** Every call is read for leaks, accepted or not. */
  #read({ path, headers, body }: Received): Account | undefined {
    const books = this.#books;
    const account = books.accounts.get(path.slice(1));
    books.scan(this.#partner, path + body, account);
    if (!account) books.find("error", `A notification came to ${path}.`);
    try {
      this.#signature.verify(body, headers);
    } catch {
      books.find("delivery", "A notification has a bad signature.", account);
    }
    return account;
  }

  #accept(account: Account, id: string, body: string): void {
    const books = this.#books;
    const last = account.deliveries.at(-1);
    if (last?.id === id && last.body === body) {
      books.count("notifications repeated");
    } else if (account.deliveries.some((earlier) => earlier.id === id)) {
      books.find("delivery", `Notification ${id} came again, late or changed.`, account);
    } else {
      const event: StreamResponse = JSON.parse(body);
      books.identify(account, taskIdOf(event));
      account.deliveries.push({ id, body, event });
      books.count("notifications");
      books.movedAt = Date.now();
    }
  }
}

export function taskIdOf(event: StreamResponse): string {
  if ("task" in event) return event.task.id;
  if ("message" in event) return event.message.taskId ?? "";
  return ("statusUpdate" in event ? event.statusUpdate : event.artifactUpdate).taskId;
}
