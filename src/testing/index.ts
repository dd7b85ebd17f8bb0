/** For testing skills in plain Node, on the passes and the gate that production uses. */

export { type Backtest, type BacktestCase, backtest } from "./backtest/backtest.ts";
export type { ScriptedPeer } from "./peers.ts";
export { type Missed, type Proof, proveChecks } from "./prove-checks.ts";
export type { Run } from "./report.ts";
export { runSkill } from "./run-skill.ts";
export type { Script } from "./script.ts";
