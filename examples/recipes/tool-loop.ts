import { generateText, type LanguageModel, type ModelMessage, tool } from "ai";
import { skill } from "waybill";
import { noNewLinks } from "waybill/checks";
import * as z from "zod";

// No `execute`: the loop runs each tool itself, so that each call is recorded.
const tools = {
  stock: tool({ description: "Units in stock.", inputSchema: z.object({ sku: z.string() }) }),
  ask: tool({ description: "Asks the customer.", inputSchema: z.object({ text: z.string() }) }),
};

export const orderDesk = (model: LanguageModel, stockOf: (sku: string) => Promise<number>) =>
  skill({
    description: "Answers a question about an order.",
    input: z.string(),
    output: z.string().min(1),
    async run(task, attempt) {
      const messages: ModelMessage[] = [{ role: "user", content: task.input }];
      if (attempt.feedback) {
        messages.push({ role: "user", content: `Mend this: ${JSON.stringify(attempt.feedback)}` });
      }
      for (let turn = 1; ; turn++) {
        const reply = await attempt.step(`model ${turn}`, async ({ signal, spend }) => {
          const { text, responseMessages, staticToolCalls, toolCalls, usage } = await generateText({
            model,
            messages,
            tools,
            abortSignal: signal,
            maxRetries: 0,
          });
          spend({ tokens: usage.totalTokens ?? 0 });
          return { text, responseMessages, calls: staticToolCalls, done: toolCalls.length === 0 };
        });
        if (reply.done) return reply.text;
        messages.push(...reply.responseMessages);

        for (const [index, call] of reply.calls.entries()) {
          const { toolCallId, toolName } = call;
          const name = `${toolName} ${turn}.${index + 1}`;
          const value =
            call.toolName === "ask"
              ? await attempt.ask(name, { text: call.input.text })
              : await attempt.step(name, () => stockOf(call.input.sku));
          const output = { type: "json", value } as const;
          messages.push({
            role: "tool",
            content: [{ type: "tool-result", toolCallId, toolName, output }],
          });
        }
      }
    },
    checks: { "no new links": noNewLinks() },
    limits: { steps: 30, questions: 3, spend: { tokens: 50_000 } },
  });
