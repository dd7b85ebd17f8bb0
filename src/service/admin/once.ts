/** Gives a request that is sent twice, as by a double click or a reload, one effect and one reply. */
import { seal, unseal } from "../../keys/seal.ts";
import { digest } from "../../lib/digest.ts";
import { SECOND } from "../../lib/duration.ts";
import { ApiError, type Reason } from "../../protocol/errors.ts";
import type { Service } from "../service.ts";
import type { Operator } from "./access.ts";

interface Once<Made, Reply> {
  /** The call's name and what it is about. With the request, they are what a repeat must match. */
  call: string[];
  request: { requestId?: string | undefined };
  /** Whatever is random or depends on the time, as JSON. Copies that run at once get the same. */
  make(): Made | Promise<Made>;
  /** Must be safe to repeat with the same `made`. */
  run(made: Made): Promise<Reply>;
  /** Set if a copy must wait for the first, since `run` would find other things to do a second time. */
  runsAlone?: boolean;
}

/** How long a copy waits for the first one's reply, before it does whatever is left itself. */
const WAIT_FOR_FIRST = 10 * SECOND;

/** After these nothing has changed. After others the change may stand, so `made` is kept. */
const REFUSALS: Reason[] = ["INVALID_PARAMS", "NOT_FOUND", "CONFLICT"];

export async function once<Made, Reply>(
  service: Service,
  operator: Operator,
  { call, request, make, run, runsAlone }: Once<Made, Reply>,
): Promise<Reply> {
  if (request.requestId === undefined) return run(await make());
  const key = digest([operator.id, call, request]);
  const keyring = await service.keys();
  const binding = { owner: key, purpose: "request" };
  type Kept = { made: Made } | { reply: Reply };
  const sealed = (kept: Kept): Promise<string> => seal(keyring, JSON.stringify(kept), binding);

  async function finish(made: Made): Promise<Reply> {
    try {
      const reply = await run(made);
      const finished = await sealed({ reply });
      await service.directory((directory) => directory.finishRequest(key, finished));
      return reply;
    } catch (error) {
      if (error instanceof ApiError && REFUSALS.includes(error.refusal.reason)) {
        await service.directory((directory) => directory.forgetRequest(key));
      }
      throw error;
    }
  }

  const offered = await sealed({ made: await make() });
  const giveUpAt = runsAlone ? Date.now() + WAIT_FOR_FIRST : 0;
  for (;;) {
    const first = await service.directory((directory) => directory.beginRequest(key, offered));
    const kept: Kept = JSON.parse(await unseal(keyring, first, binding));
    if ("reply" in kept) return kept.reply;
    if (first === offered || Date.now() >= giveUpAt) {
      const finishing = finish(kept.made);
      // At a second click the browser hangs up on the first request, which must still end.
      service.waitUntil(finishing.catch(() => {}));
      return finishing;
    }
    await scheduler.wait(100);
  }
}
