import { skill } from "waybill";
import { noNewLinks } from "waybill/checks";
import * as z from "zod";

const input = {
  text: "Order 1042 has shipped. It left our warehouse today and should arrive on Friday.",
  maxWords: 8,
};

export const summarize = skill({
  description: "Shortens a text to a given number of words.",
  examples: [JSON.stringify(input)],
  input: z.object({
    text: z.string().trim().min(1).max(100_000),
    maxWords: z.int().min(1),
  }),
  output: z.object({ summary: z.string().min(1) }),

  // This is replayed after a restart, so whatever has an effect or a cost goes inside a step.
  async run(task, attempt) {
    task.progress("Summarizing");
    // Call your model here. After a failed check, `attempt.feedback` says what to mend.
    const summary = await attempt.step("draft", () =>
      opening(task.input.text, task.input.maxWords),
    );
    return { summary };
  },

  // A result leaves only if each of these returns true.
  checks: {
    "short enough": ({ input, output }) => {
      const { length } = wordsOf(output.summary);
      return length <= input.maxWords || `It has ${length} words, and may have ${input.maxWords}.`;
    },
    "no new links": noNewLinks(),
  },

  // The test proves the checks with these: each must refuse some bad sample.
  samples: {
    good: [{ input, output: { summary: "Order 1042 has shipped." } }],
    bad: [
      { input, output: { summary: input.text }, fails: "short enough" },
      { input, output: { summary: "Track it at https://track.example" }, fails: "no new links" },
    ],
  },
});

function wordsOf(text: string): string[] {
  return text.trim().split(/\s+/);
}

/** The first sentences that fit, or else the first words. */
function opening(text: string, maxWords: number): string {
  const words = wordsOf(text).slice(0, maxWords);
  const sentenceEnd = words.findLastIndex((word) => /[.!?]$/.test(word));
  return words.slice(0, sentenceEnd + 1 || undefined).join(" ");
}
