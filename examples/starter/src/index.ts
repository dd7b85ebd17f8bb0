import { agent } from "waybill";
import { summarize } from "./summarize.ts";

const app = agent({
  name: "Summarizer",
  description: "Short versions of long texts.",
  version: "1.0.0",
  skills: { summarize },
});

export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;
export default app;
