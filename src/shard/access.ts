import { ApiError } from "../protocol/errors.ts";
import type { Caller } from "../store/profile.ts";
import { type TaskRow, taskAt, taskWithId } from "../store/shard/tasks.ts";
import type { Shard } from "./shard.ts";

/** Throws unless the caller's credential holds at this moment. The Worker's cache only routes. */
export function checkCaller({ profile }: Shard, caller: Caller): void {
  const credential = profile.credentials.find(({ id }) => id === caller.credentialId);
  const isExpired = [credential?.expiresAt, caller.expiresAt].some(
    (time) => time !== undefined && time <= Date.now(),
  );
  if (!credential || isExpired || caller.partnerId !== profile.id) {
    throw new ApiError("UNAUTHENTICATED", "The credential has expired or been revoked.");
  }
  if (profile.suspended) {
    throw new ApiError("FORBIDDEN", "Your access is suspended. Contact the agent's operator.");
  }
}

export function taskNotFound(): ApiError {
  return new ApiError("TASK_NOT_FOUND", "You have no task with that id.");
}

/** A task, by its id or its row, unless it is gone or has been erased. */
export function partnersTask({ storage, recent }: Shard, which: string | number): TaskRow {
  const task =
    typeof which === "string"
      ? taskWithId(storage, which)
      : (recent.get(which) ?? taskAt(storage, which));
  if (!task || task.activity === "erased") throw taskNotFound();
  return task;
}

/** Operators see erased tasks too, for the note that is left. */
export function operatorsTask({ storage }: Shard, id: string): TaskRow {
  const task = taskWithId(storage, id);
  if (!task) throw new ApiError("NOT_FOUND", "This partner has no task with that id.");
  return task;
}
