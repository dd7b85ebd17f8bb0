import { test } from "vitest";
import { startOperated } from "../service/operated.ts";
import { race } from "./board.ts";

const { admin } = await startOperated();

test("20 workers racing over 500 items, some dying with a lease, get each accepted once", () =>
  race(admin, { workers: 20, items: 500 }));
