/** The two ways to run a pass: in the shard, or on one of its runners. */
import { LIMITS } from "../../lib/limits.ts";
import { Pace } from "../../lib/pace.ts";
import { callObject, objectNames, type Platform } from "../../lib/platform.ts";
import { isolateId } from "../../protocol/in-flight.ts";
import { startPass } from "../../run/attempt.ts";
import type { Host } from "../../run/host.ts";
import type { RunningPass } from "../../run/port.ts";
import { type Booking, type PassRunner, type RemotePort, serve } from "../../run/wire.ts";
import type { Tasks } from "../tasks/tasks.ts";
import type { Session } from "./session.ts";

export interface Executor {
  /** Settles once the pass is gone, whether or not it has finished. A resting one never may. */
  run(session: Session): Promise<void>;
}

export function inShard(env: Cloudflare.Env, host: Host): Executor {
  return {
    async run(session) {
      const { job, opening } = session.begin({
        nudge: () => pass.nudge(),
        stop: () => pass.stop(),
      });
      const whole = { ...job, skill: session.skill, env, isInShard: true };
      const pass: RunningPass = startPass(whole, opening, {
        port: session,
        host,
        share: session.share,
      });
      return pass.done;
    },
  };
}

export class Runners implements Executor {
  readonly #tasks: Tasks;
  readonly #platform: Platform;
  readonly #pace = new Pace(LIMITS.startsOnRunners);

  constructor(tasks: Tasks, platform: Platform) {
    this.#tasks = tasks;
    this.#platform = platform;
  }

  async run(session: Session): Promise<void> {
    await this.#pace.turn();
    if (session.state === "over") return;
    const booking: Booking = {
      partnerId: this.#tasks.identity.profile.id,
      skill: session.skill.id,
      skillVersion: session.skill.version,
      weight: session.weight,
      countedIn: isolateId(),
    };
    const wire = serve(remotePort(session, this.#tasks));
    return this.#call(session.reservation.object, (runner) => runner.run(wire, booking));
  }

  /** A runner that is gone is noticed by the passes that it held. */
  ping(object: number): void {
    this.#call(object, (runner) => runner.ping()).catch(() => {});
  }

  #call(object: number, call: (runner: PassRunner) => Promise<void>): Promise<void> {
    const name = objectNames.runner(this.#tasks.identity.name, `#${object}`);
    return callObject(this.#platform, "WaybillRunner", name, call);
  }
}

/** What runners write is gathered, since hundreds of them may have a result in the same moment. */
export function remotePort(
  session: Session,
  { storage, gathering }: Pick<Tasks, "storage" | "gathering">,
): RemotePort {
  type Word = "nudge" | "stop";
  let next = Promise.withResolvers<Word>();
  const say = (word: Word) => (): void => next.resolve(word);
  return {
    async begin() {
      const start = session.begin({ nudge: say("nudge"), stop: say("stop") });
      // The runner counts its memory from here on.
      session.share.release();
      await storage.sync();
      return start;
    },
    async listen() {
      const word = session.state === "over" ? "stop" : await next.promise;
      next = Promise.withResolvers();
      return word;
    },
    exchange: (...values) => gathering.join().then(() => session.exchange(...values)),
    read: (seq) => session.read(seq),
    earlier: () => session.earlier(),
    files: session.files,
    items: (...values) => session.items(...values),
    reserveLanes: (...values) => session.reserveLanes(...values),
    rest: (...values) => session.rest(...values),
    finish: (...values) => gathering.join().then(() => session.finish(...values)),
  };
}
