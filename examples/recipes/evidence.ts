import { skill } from "waybill";
import { sameNumbers } from "waybill/checks";
import * as z from "zod";

const Finding = z.discriminatedUnion("found", [
  z.object({ found: z.literal(true), answer: z.string().min(1), quote: z.string().min(20) }),
  z.object({ found: z.literal(false) }),
]);

const contract = "The term is 24 months. Either party may end it with 60 days' notice.";
const input = { contract, question: "How much notice must we give?" };
const quote = "Either party may end it with 60 days' notice.";

export const lookUp = (read: (prompt: object) => Promise<z.infer<typeof Finding>>) =>
  skill({
    description: "Answers a question from a contract, or says that the contract does not.",
    input: z.object({ contract: z.string(), question: z.string() }),
    output: Finding,
    run: (task, attempt) =>
      attempt.step("read", () => read({ ...task.input, ...attempt.feedback })),
    checks: {
      "quotes the contract": ({ input, output }) =>
        !output.found ||
        input.contract.includes(output.quote) ||
        'The quote is not in the contract. Copy a passage exactly, or reply { "found": false }.',
      "takes its numbers from the quote": sameNumbers({
        fields: [{ input: ({ output }) => output.found && output.quote, output: "answer" }],
        mayOmit: true,
      }),
    },
    // No code can tell an honest "not found" from an idle one, so a person looks at those.
    approval: { when: ({ output }) => !output.found, within: "1 day" },
    samples: {
      good: [
        { input, output: { found: true, answer: "60 days.", quote } },
        { input: { contract, question: "What is the fee?" }, output: { found: false } },
      ],
      bad: [
        { input, output: { found: true, answer: "None.", quote: "No notice is ever required." } },
        { input, output: { found: true, answer: "24 days.", quote } },
      ],
    },
  });
