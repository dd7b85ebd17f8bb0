/** What a shard answers over RPC. */
import type { FileCalls } from "../files/calls.ts";
import type { Encoded, Json, JsonObject } from "../lib/json.ts";
import type { Packed } from "../lib/packed.ts";
import type { Reply } from "../protocol/errors.ts";
import type { CallOptions } from "../protocol/operations.ts";
import type {
  Artifact,
  CreatePushConfigRequest,
  GetTaskRequest,
  ListPushConfigsRequest,
  ListPushConfigsResponse,
  Message,
  Part,
  PushConfigRef,
  SendMessageRequest,
  SendMessageResponse,
  Task,
  TaskPushNotificationConfig,
  TaskState,
  TaskStatus,
} from "../protocol/types.ts";
import type { BatchView, ItemFilter, ItemView } from "../store/batch.ts";
import type { Posting } from "../store/board.ts";
import type { CallbackAddress } from "../store/callback.ts";
import type { Entry, Failure, Finding, Wait } from "../store/entries.ts";
import type { Caller, PartnerProfile } from "../store/profile.ts";
import type { Search } from "../store/shard/search.ts";
import type { SkillUsage } from "../store/usage.ts";
import type { CheckTotals } from "../store/verdicts.ts";

/** One line for each frame: `id last event`, an empty line for "idle", or a refusal as JSON. */
export type FrameLines = ReadableStream<Uint8Array>;

export interface Submission {
  caller: Caller;
  options: CallOptions;
  origin: string;
  messageKey: string;
  request: SendMessageRequest;
  /** The isolate whose governor counts this request already. */
  countedIn?: string;
}

/** A place in a list that is ordered by newest update. */
export interface Position {
  updatedAt: number;
  shard: number;
  row: number;
}

export interface TaskFilter {
  state?: TaskState;
  contextId?: string;
  /** Updated at or after this time. */
  since?: number;
  /** Only what comes after this place. */
  after?: Position;
  limit: number;
}

export interface Page<Item> {
  items: { position: Position; item: Item }[];
  /** Whether this shard has more beyond the last item. */
  more: boolean;
}

export interface TaskPage extends Page<Encoded<Task>> {
  total: number;
}

export interface TaskQuery extends TaskFilter {
  historyLength?: number;
  includeArtifacts: boolean;
}

/** A task as operators list it. Times are epoch milliseconds. */
export interface TaskSummary {
  id: string;
  contextId: string;
  skill: string;
  skillVersion: number;
  reference?: string;
  state: TaskState;
  attempt: number;
  createdAt: number;
  updatedAt: number;
  deadline: number;
  waitingFor: Wait["kind"][];
  failure?: Failure["kind"];
  erased?: true;
  /** For an item: the id of its batch. */
  batchId?: string;
}

/** One row of a task's record. Only `message`, `status` and `artifact` are seen by the partner. */
export type RecordLine = Entry & {
  seq: number;
  /** RFC 3339. */
  at: string;
  message?: Message;
  status?: TaskStatus;
  artifact?: Artifact;
  value?: Json;
  /** The fields that were left out to bound the reply. The export has them. */
  omitted?: string[];
};

/** What an operator is asked to judge: a result, or an action that cannot be undone. */
export type CandidateView = { digest: string } & (
  | { kind: "result"; attempt: number; output?: Json; attachments: Part[]; findings: Finding[] }
  | { kind: "action"; name: string; text: string; data?: Json }
);

export interface TaskDetail {
  task: Task;
  summary: TaskSummary;
  /** The caller's acceptance condition. */
  accept?: JsonObject;
  waits: Wait[];
  /** Present while an approval is open or the task is held. */
  candidate?: CandidateView;
  /** How many attempts follow by themselves if this one is refused, and what follows the last. */
  attemptsLeft: number;
  onFailure: "fail" | "hold";
  /** For a batch, once its items have been read. */
  batch?: BatchView | undefined;
  record: RecordLine[];
}

export interface DeliveryView {
  id: string;
  taskId: string;
  reference?: string;
  /** Without its query, which may hold a secret. */
  url: string;
  /** Only a repeated replay or dismissal is told `"past"`: it has arrived, or was given up. */
  state: "pending" | "dead" | "past";
  event: { kind: "task" | "status" | "artifact"; state?: TaskState };
  /** How many more wait behind it for the same webhook. */
  behind: number;
  tries: number;
  queuedAt: number;
  nextTryAt?: number;
  lastError?: string;
}

/** How one task ended, or stands, for the overview's charts. */
export interface TaskFigures extends CheckTotals {
  skill: string;
  state: TaskState;
  createdAt: number;
  updatedAt: number;
  spend: Record<string, number>;
}

/** Who acts, and why. The service has already checked their role. */
export interface Act {
  operator: string;
  note?: string;
  /** The `seq` of the wait that they were shown. */
  seen?: number;
}

type Call<T> = Promise<Reply<T>>;

/** The functions behind some calls. Each throws an `ApiError` to refuse. */
export type Handlers<Api> = {
  [Name in keyof Api]: Api[Name] extends (...values: infer Values) => Call<infer T>
    ? (...values: Values) => T | Promise<T>
    : never;
};

/**
 * Each call checks the caller's credential, suspension and rate before anything else. The busiest
 * take JSON text, which RPC carries faster than it does objects.
 */
export interface TaskCalls {
  sendMessage(submission: Encoded<Submission>): Call<Packed<SendMessageResponse>>;
  streamMessage(submission: Encoded<Submission>): Call<FrameLines>;
  getTask(asked: Encoded<[Caller, GetTaskRequest, CallOptions?]>): Call<Packed<Task>>;
  listTasks(caller: Caller, query: TaskQuery): Call<Packed<TaskPage>>;
  cancelTask(caller: Caller, id: string): Call<Packed<Task>>;
  subscribe(caller: Caller, id: string, lastEventId: number | undefined): Call<FrameLines>;
  grantedSkills(caller: Caller): Call<string[]>;
}

export interface PushConfigCalls {
  createPushConfig(
    caller: Caller,
    request: CreatePushConfigRequest,
    options: CallOptions,
  ): Call<TaskPushNotificationConfig>;
  getPushConfig(caller: Caller, ref: PushConfigRef): Call<TaskPushNotificationConfig>;
  listPushConfigs(caller: Caller, request: ListPushConfigsRequest): Call<ListPushConfigsResponse>;
  deletePushConfig(caller: Caller, ref: PushConfigRef): Call<void>;
}

/** An unknown task or delivery is NOT_FOUND, and one that does not wait for this is a CONFLICT. */
export interface OperatorCalls {
  summaries(filter: TaskFilter & { skill?: string; search?: Search }): Call<Page<TaskSummary>>;
  inspect(taskId: string): Call<Packed<TaskDetail>>;
  /** One vote. A refusal settles the matter; approvals add up, one an operator who is not `revoked`. */
  decide(
    taskId: string,
    act: Act & { digest: string; approve: boolean; revoked?: string[] },
  ): Call<TaskSummary>;
  /** Grants the open `authorize`, or with `granted: false` ends the task as REJECTED. */
  authorize(taskId: string, act: Act & { name?: string; granted: boolean }): Call<TaskSummary>;
  /** Gives a held task one more attempt, resumes one after its error, or restarts an outdated one. */
  retry(taskId: string, act: Act): Call<TaskSummary>;
  /** Retries each task that is still at the wait that is named, and says how many were. */
  retryAll(held: { taskId: string; seen: number }[], act: Act): Call<number>;
  /** Sends a result for a held task through the gate. The last attachments stay unless given. */
  correct(taskId: string, act: Act & { output?: Json; attachments?: Part[] }): Call<TaskSummary>;
  fail(taskId: string, act: Act): Call<TaskSummary>;
  cancel(taskId: string, act: Act): Call<TaskSummary>;
  /** Removes all of a finished task but a note of who did it. Its deliveries are dropped. */
  erase(taskId: string, act: Act): Call<TaskSummary>;
  /** Takes a task that kept crashing out of the inbox. */
  dismiss(taskId: string, act: Act): Call<TaskSummary>;
  /** JSON Lines: each `RecordLine`, with `partner` and `taskId`, of tasks made in [from, to). */
  exportRecord(range: {
    from?: number;
    to?: number;
    skill?: string;
  }): Call<ReadableStream<Uint8Array>>;
  /** The newest tasks made at or after `since`, at most `limit`. */
  figures(since: number, limit: number): Call<TaskFigures[]>;
  /** Of the tasks that were sent in a month, such as "2027-01", whether or not they are still stored. */
  usage(month: string): Call<SkillUsage[]>;
}

export interface DeliveryCalls {
  /** Newest first. `before` is the id of the last delivery on the previous page. */
  deliveries(filter: {
    state?: "pending" | "dead";
    taskId?: string;
    before?: string;
    limit: number;
  }): Call<DeliveryView[]>;
  /** Its webhook goes on in order, from the first delivery that it is owed. */
  replayDelivery(deliveryId: string, act: Act): Call<DeliveryView>;
  /** Gives a dead letter up, with those before it. */
  dismissDelivery(deliveryId: string, act: Act): Call<void>;
  /** Settles some tasks' dead letters, and counts the letters. With a `next`, there may be more. */
  settleDeadLetters(
    how: "replay" | "dismiss",
    which: { taskId?: string; until?: number; next?: number },
    act: Act,
  ): Call<{ count: number; next?: number }>;
}

/** One worker's claim on one item. The Worker makes `lease`, so that a call can be repeated. */
export interface BoardClaim {
  taskId: string;
  seq: number;
  lease: string;
  worker: string;
}

export interface ClaimedItem extends Posting {
  name: string;
  expiresAt: number;
  /** The claims that came to nothing, oldest first. */
  earlier: { worker: string; reason: string }[];
}

/** A claim that has ended is a CONFLICT. */
export interface BoardCalls {
  /** Gives nothing if the item is held or gone, since the index can be behind. */
  claimItem(hold: BoardClaim, milliseconds: number): Promise<Reply<ClaimedItem | undefined>>;
  /** Gives the lease's new end. */
  extendClaim(hold: BoardClaim, milliseconds: number): Promise<Reply<number>>;
  submitResult(hold: BoardClaim, output: Json): Promise<Reply<void>>;
  returnItem(hold: BoardClaim, reason: string): Promise<Reply<void>>;
}

export interface Fullness {
  bytes: number;
  /** Where a shard begins to refuse new tasks. */
  maxBytes: number;
  isNearlyFull: boolean;
}

export interface BatchCalls {
  /** For operators. A task that is no batch has none. */
  items(taskId: string, filter: ItemFilter): Call<ItemView[]>;
}

export interface ShardApi
  extends TaskCalls,
    PushConfigCalls,
    OperatorCalls,
    DeliveryCalls,
    BoardCalls,
    FileCalls,
    BatchCalls {
  /** Takes the partner's profile from the directory, unless it has a newer one. */
  configure(profile: PartnerProfile, index: number): Call<void>;
  /** `isCaughtUp`: the inbox has all that it should, outdated tasks included. */
  health(): Call<Fullness & { build: string; isCaughtUp: boolean }>;
  /** Says whether the callback has had its call, now or before. If not, it is too late for one. */
  callBack(address: CallbackAddress, body: Encoded<Json>): Call<boolean>;
}

/** RPC finds a method only on a class's prototype, so the names are needed before any instance. */
export const SHARD_CALLS: Record<keyof ShardApi, true> = {
  ...{ sendMessage: true, streamMessage: true, getTask: true, listTasks: true, cancelTask: true },
  ...{ subscribe: true, grantedSkills: true },
  ...{ createPushConfig: true, getPushConfig: true, listPushConfigs: true, deletePushConfig: true },
  ...{ summaries: true, inspect: true, exportRecord: true, figures: true, usage: true },
  ...{ decide: true, authorize: true, retry: true, retryAll: true, correct: true },
  ...{ fail: true, cancel: true, erase: true, dismiss: true },
  ...{ deliveries: true, replayDelivery: true, dismissDelivery: true, settleDeadLetters: true },
  ...{ claimItem: true, extendClaim: true, submitResult: true, returnItem: true },
  ...{ beginUpload: true, renewUpload: true, finishUpload: true, abandonUpload: true },
  ...{ partnersFile: true, taskFile: true, lendFile: true, returnFiles: true, items: true },
  ...{ configure: true, health: true, callBack: true },
};
