/** An agent with a skill for each thing that an operator may have to settle. */
import { env } from "cloudflare:workers";
import { agent, skill } from "waybill";
import * as z from "zod";

const echo = skill({
  description: "Gives the text back, with who sent it.",
  input: z.string(),
  output: z.object({ text: z.string(), partner: z.unknown() }),
  run: (task) => ({ text: task.input, partner: task.partner }),
  checks: {},
});

const wholesale = skill({
  description: "Is only for some partners.",
  private: true,
  output: z.string(),
  run: () => "half price",
  checks: {},
});

const ask = skill({
  description: "Stays open until it is answered.",
  version: Number(Reflect.get(env, "ASK_VERSION") ?? 1),
  output: z.string(),
  run: (task) => task.ask("word", { text: "Which word?" }),
  checks: {},
});

const approve = skill({
  description: "Has its result approved by a person.",
  output: z.string(),
  run: (_task, attempt) => attempt.feedback?.problems[0]?.detail ?? "first draft",
  checks: {},
  approval: {},
});

const countersign = skill({
  description: "Has its result approved by two people.",
  output: z.string(),
  run: () => "contract",
  checks: {},
  approval: { approvers: 2 },
});

const refund = skill({
  description: "Asks before it does what cannot be undone.",
  output: z.boolean(),
  run: async (task) => (await task.requestApproval("refund", { text: "Refund it?" })).approved,
  checks: {},
});

const stall = skill({
  description: "Is still in its step whenever the runtime is killed.",
  run: (task) => task.step("stall", () => scheduler.wait(600_000)),
  checks: {},
});

const hold = skill({
  description: "Fails its check until it is told to shout.",
  output: z.string(),
  attempts: 1,
  onFailure: "hold",
  run: (_task, attempt) => (attempt.feedback ? "LOUD" : "quiet draft"),
  checks: { "is loud": ({ output }) => output === output.toUpperCase() || "Too quiet" },
});

const authorize = skill({
  description: "Needs a grant from the operator.",
  output: z.string(),
  async run(task) {
    await task.authorize("bank", { text: "Connect your bank first." });
    if (task.text === "and pay") await task.authorize("pay", { text: "Allow the payment." });
    return "connected";
  },
  checks: {},
});

const spend = skill({
  description:
    "Spends the tokens that it is sent, and fails a check unless that is an even number.",
  input: z.object({ tokens: z.int() }),
  output: z.int(),
  attempts: 1,
  run: (task) =>
    task.step("spend", (step) => {
      step.spend(task.input);
      return task.input.tokens;
    }),
  checks: { "is even": ({ output }) => output % 2 === 0 },
});

const board = skill({
  description: "Has each number doubled by a worker.",
  input: z.object({ queue: z.string(), numbers: z.array(z.int()), claims: z.int().optional() }),
  output: z.array(z.union([z.object({ doubled: z.int(), by: z.string() }), z.string()])),
  run(task, attempt) {
    const { queue, numbers, claims } = task.input;
    const output = z.object({
      // JSON Schema cannot say this, so only `post` itself can refuse an odd number.
      doubled: z.int().refine((value) => value % 2 === 0, "expected an even number"),
      by: z.string(),
    });
    return Promise.all(
      numbers.map((number) =>
        attempt
          .post(`double ${number}`, { queue, input: { number }, output, claims })
          .catch((error: Error) => error.message),
      ),
    );
  },
  checks: {
    "doubles each": ({ input, output }) =>
      output.every(
        (result, at) => typeof result === "string" || result.doubled / 2 === input.numbers[at],
      ),
  },
});

const app = agent({
  name: "Operated",
  description: "An agent for testing the operator API.",
  version: "1.0.0",
  retention: Reflect.get(env, "RETENTION") ?? "90 days",
  skills: {
    echo,
    wholesale,
    ask,
    approve,
    countersign,
    refund,
    stall,
    hold,
    authorize,
    spend,
    board,
  },
});

// Local workerd runs the Worker and its objects in one isolate, so they all see this.
const probe = { lookups: 0, shardsDown: false, offerAgain: false, repeatCalls: false };

export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;

type Call = () => Promise<unknown>;

function around(object: { prototype: object }, methods: string[], wrap: (call: Call) => unknown) {
  for (const method of methods) {
    const original = Reflect.get(object.prototype, method);
    Reflect.set(object.prototype, method, function (this: object, ...values: unknown[]) {
      return wrap(() => Reflect.apply(original, this, values));
    });
  }
}

around(WaybillDirectory, ["findKey", "findTrusts"], (call) => {
  probe.lookups++;
  return call();
});

around(WaybillShard, ["configure"], (call) => {
  if (probe.shardsDown) throw new Error("This shard cannot be reached.");
  return call();
});

let lastOffer: unknown;
around(WaybillDirectory, ["offerItem"], async (call) => {
  if (!probe.offerAgain) lastOffer = await call();
  probe.offerAgain = false;
  return lastOffer;
});

/** As when a deploy loses a reply, and the caller tries again. */
async function perhapsTwice(call: Call): Promise<unknown> {
  if (probe.repeatCalls) await call();
  return call();
}
around(WaybillDirectory, ["addPartner", "addKey", "addWebhookSecret", "addOperator"], perhapsTwice);
around(WaybillDirectory, ["notify"], perhapsTwice);
around(WaybillShard, ["claimItem", "submitResult", "returnItem"], perhapsTwice);

export default {
  async fetch(request: Request, bindings: Cloudflare.Env, ctx: ExecutionContext) {
    if (!request.url.endsWith("/probe")) return app.fetch(request, bindings, ctx);
    return Response.json(Object.assign(probe, await request.json()));
  },
};
