/** The agent that most tests talk to. */
import { env } from "cloudflare:workers";
import { agent } from "waybill";
import { skills } from "./skills.ts";

/** Tests deploy other code by setting DEPLOY. */
const deploy = String(Reflect.get(env, "DEPLOY") ?? "");

const app = agent({
  name: "Test agent",
  description: "Does what each test tells it to.",
  version: "1.0.0",
  skills: skills(deploy),
});

export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;
export default app;
