/** An agent with one skill for each way in which a task can need the command. */
import { agent, skill } from "waybill";
import * as z from "zod";

const Note = z.object({ note: z.string() });
const echoing = { description: "Says it back.", input: Note, output: Note, checks: {} };

const app = agent({
  name: "Command test agent",
  description: "Echoes, asks and waits.",
  version: "1.0.0",
  skills: {
    echo: skill({
      ...echoing,
      examples: [JSON.stringify({ note: `It's "$HOME" & \`date\`` })],
      run(task) {
        task.progress(task.input.note);
        return task.input;
      },
    }),
    ask: skill({
      ...echoing,
      async run(task) {
        const answer = z.object({ form: z.enum(["du", "Sie"]), copies: z.int() });
        const { form, copies } = await task.ask("form", { text: task.input.note, answer });
        return { note: `${copies} x ${form}` };
      },
    }),
    reviewed: skill({
      ...echoing,
      approval: {},
      run: (task, attempt) => ({ note: attempt.feedback?.problems[0]?.detail ?? task.input.note }),
    }),
    strict: skill({
      ...echoing,
      attempts: 1,
      onFailure: "hold",
      run: (task) => task.input,
      checks: { polite: ({ output }) => output.note.includes("please") || "No please." },
    }),
    guarded: skill({
      ...echoing,
      async run(task) {
        await task.authorize("bank", { text: "Sign in at the bank." });
        return task.input;
      },
    }),
    refuse: skill({ ...echoing, run: (task) => task.reject(task.input.note) }),
    copy: skill({
      ...echoing,
      accepts: ["image/png"],
      async run(task, attempt) {
        for (const file of task.files) {
          attempt.attach({
            mediaType: file.mediaType,
            filename: task.input.note,
            bytes: await file.bytes(),
          });
        }
        return task.input;
      },
    }),
  },
});

export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;
export default app;
