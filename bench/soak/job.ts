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
});
export type Job = z.output<typeof Job>;

export const Result = z.object({
  ticket: z.string(),
  attempt: z.int(),
  /** What the observer gave each of the task's steps, and then this attempt's draft. */
  tokens: z.array(z.string()),
  answer: z.string().optional(),
});
export type Result = z.output<typeof Result>;

export interface Effect {
  ticket: string;
  taskId: string;
  /** From 0: the task's steps, and then one for each attempt's draft. */
  position: number;
  idempotencyKey: string;
}

export const ATTEMPTS = 3;
