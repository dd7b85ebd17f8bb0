import { agent, type Check, httpBackend, skill } from "waybill";
import * as z from "zod";

declare global {
  namespace Cloudflare {
    interface Env extends Partial<Record<"BACKEND_URL" | "BACKEND_TOKEN", string>> {}
  }
}

const Request = z.object({ article: z.string(), sentences: z.int().min(1).optional() });
const Summary = z.object({ sentences: z.array(z.string().min(1)).min(1) });

const checks: Record<string, Check<z.infer<typeof Request>, z.infer<typeof Summary>>> = {
  "quotes the article": ({ input, output }) =>
    output.sentences.every((sentence) => input.article.includes(sentence)) ||
    "Use only sentences of the article, unchanged.",
  "is at most half as long": ({ input, output }) =>
    output.sentences.join("").length <= input.article.length / 2 || "Use fewer sentences.",
};

const summarize = skill({
  description: "Picks an article's most telling sentences.",
  examples: ['{"article": "Herring boats leave early. Gulls wait on every roof for them."}'],
  input: Request,
  output: Summary,
  run: httpBackend((env) => ({ url: env.BACKEND_URL, token: env.BACKEND_TOKEN })),
  checks,
});

const summarizeLater = skill({
  description: "The same, by a worker that fetches its work from the board.",
  input: Request.required(),
  output: Summary,
  run: ({ input }, attempt) =>
    attempt.post("summary", {
      queue: "summaries",
      input: { article: input.article, count: input.sentences, feedback: attempt.feedback ?? null },
      output: Summary,
    }),
  checks,
});

const app = agent({
  name: "Summariser",
  description: "Summaries by a Python program, checked before they leave.",
  version: "1.0.0",
  skills: { summarize, "summarize-later": summarizeLater },
});

export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;
export default app;
