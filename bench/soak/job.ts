/** What passes between the soak's agent and its observer. */
import * as z from "zod";

/** A task's input. */
export const Job = z.object({
  /** The observer's own name for the task. It says whose task it is. */
  ticket: z.string(),
  /** Where each step reports its effect. The reply is the step's result. */
  observer: z.string(),
  steps: z.int(),
  asks: z.boolean(),
  sleeps: z.boolean(),
  /** So many drafts fail the check before one passes. */
  badDrafts: z.int(),
  needsApproval: z.boolean(),
  // The rest came after the first release, whose tasks this agent must finish too.
  /** Two steps race before all others. */
  races: z.boolean().optional(),
  /** It gives the observer a URL, and waits to be called there. */
  awaitsCall: z.boolean().optional(),
  /** A check that runs once asks the observer, and is unsure of every draft. */
  doubts: z.boolean().optional(),
});
export type Job = z.output<typeof Job>;

export const Result = z.object({
  ticket: z.string(),
  attempt: z.int(),
  /** What the observer gave each of the task's steps, and then this attempt's draft. */
  tokens: z.array(z.string()),
  answer: z.string().optional(),
  /** The token of the step that won the race. */
  winner: z.string().optional(),
  /** The token that came in the callback. */
  called: z.string().optional(),
});
export type Result = z.output<typeof Result>;

export interface Effect {
  ticket: string;
  taskId: string;
  /** From 0: the task's steps, and then one for each attempt's draft. */
  position: number;
  idempotencyKey: string;
  /** The race's winner, as this pass has it. */
  winner?: string | undefined;
  isOnRunner?: boolean;
  /** A call from a pass that has died may arrive after the next pass's. */
  sentAt?: number;
}

/** A call that has no place in the order of a task's steps. */
export type SideEffect = Pick<Effect, "ticket" | "sentAt"> & { taskId?: string } & (
    | { side: "race"; racer: string }
    | { side: "callback"; url: string }
    | { side: "judge"; attempt: number; draft: string }
  );

/** The status with which the observer tells a step to take its runner down. */
export const DIE = 418;
export const RUNNER_KILLED = "The soak has killed this runner.";

/** What a task with a file attaches to each draft. */
export function attachmentOf(draft: string, file: string): string {
  return `${draft} of ${file}`;
}

export const ATTEMPTS = 3;
