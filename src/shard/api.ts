/** What a shard answers over RPC. */
import type { Encoded, Json, JsonObject } from "../lib/json.ts";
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
import type { Entry, Failure, Finding, Wait } from "../store/entries.ts";
import type { Caller, PartnerProfile } from "../store/profile.ts";
import type { BoardCalls } from "./board.ts";

/** JSON text, as a stream once it is too large for one RPC message. `unpack` reads either. */
export type Packed<T> = Encoded<T> | ReadableStream<Uint8Array>;

/** One line for each frame: `id last event`, an empty line for "idle", or a refusal as JSON. */
export type FrameLines = ReadableStream<Uint8Array>;

export interface Submission {
  caller: Caller;
  options: CallOptions;
  origin: string;
  messageKey: string;
  request: SendMessageRequest;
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
  state: TaskState;
  attempt: number;
  createdAt: number;
  updatedAt: number;
  deadline: number;
  waitingFor: Wait["kind"][];
  failure?: Failure["kind"];
  erased?: true;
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
  record: RecordLine[];
}

export interface DeliveryView {
  id: string;
  taskId: string;
  /** Without its query, which may hold a secret. */
  url: string;
  state: "pending" | "dead";
  tries: number;
  queuedAt: number;
  nextTryAt?: number;
  lastError?: string;
}

/** How one task ended, or stands, for the overview's charts. */
export interface TaskFigures {
  skill: string;
  state: TaskState;
  createdAt: number;
  updatedAt: number;
  /** Each failure of a check, in any attempt. Known once the task has ended, as is `spend`. */
  failedChecks: string[];
  spend: Record<string, number>;
}

/** Who acts, and why. The service has already checked their role. */
export interface Act {
  operator: string;
  note?: string;
}

type Call<T> = Promise<Reply<T>>;

/**
 * Each call checks the caller's credential, suspension and rate before anything else. The busiest
 * take JSON text, which RPC carries faster than it does objects.
 */
export interface PartnerCalls {
  sendMessage(submission: Encoded<Submission>): Call<Packed<SendMessageResponse>>;
  streamMessage(submission: Encoded<Submission>): Call<FrameLines>;
  getTask(asked: Encoded<[Caller, GetTaskRequest]>): Call<Packed<Task>>;
  listTasks(caller: Caller, query: TaskQuery): Call<Packed<TaskPage>>;
  cancelTask(caller: Caller, id: string): Call<Packed<Task>>;
  subscribe(caller: Caller, id: string, lastEventId: number | undefined): Call<FrameLines>;
  createPushConfig(
    caller: Caller,
    request: CreatePushConfigRequest,
    options: CallOptions,
  ): Call<TaskPushNotificationConfig>;
  getPushConfig(caller: Caller, ref: PushConfigRef): Call<TaskPushNotificationConfig>;
  listPushConfigs(caller: Caller, request: ListPushConfigsRequest): Call<ListPushConfigsResponse>;
  deletePushConfig(caller: Caller, ref: PushConfigRef): Call<void>;
  grantedSkills(caller: Caller): Call<string[]>;
}

/** An unknown task or delivery is NOT_FOUND, and one that does not wait for this is a CONFLICT. */
export interface OperatorCalls {
  summaries(filter: TaskFilter & { skill?: string }): Call<Page<TaskSummary>>;
  inspect(taskId: string): Call<Packed<TaskDetail>>;
  /** One vote. A refusal settles the matter; approvals add up, one an operator. */
  decide(taskId: string, act: Act & { digest: string; approve: boolean }): Call<TaskSummary>;
  /** Grants the open `authorize`, or with `granted: false` ends the task as REJECTED. */
  authorize(taskId: string, act: Act & { name?: string; granted: boolean }): Call<TaskSummary>;
  /** Gives a held task one more attempt, or restarts one on its skill's new version. */
  retry(taskId: string, act: Act): Call<TaskSummary>;
  /** Sends a result for a held task through the gate. The last attachments stay unless given. */
  correct(taskId: string, act: Act & { output?: Json; attachments?: Part[] }): Call<TaskSummary>;
  fail(taskId: string, act: Act): Call<TaskSummary>;
  cancel(taskId: string, act: Act): Call<TaskSummary>;
  /** Removes all of a finished task but a note of who did it. Its deliveries are dropped. */
  erase(taskId: string, act: Act): Call<TaskSummary>;
  /** Takes a task that kept crashing out of the inbox. */
  dismiss(taskId: string, act: Act): Call<TaskSummary>;
  /** Newest first. `before` is the id of the last delivery on the previous page. */
  deliveries(filter: {
    state?: DeliveryView["state"];
    taskId?: string;
    before?: string;
    limit: number;
  }): Call<DeliveryView[]>;
  replayDelivery(deliveryId: string, act: Act): Call<DeliveryView>;
  /** Gives a dead letter up. */
  dismissDelivery(deliveryId: string, act: Act): Call<void>;
  /** JSON Lines: each `RecordLine`, with `partner` and `taskId`, of tasks made in [from, to). */
  exportRecord(range: { from?: number; to?: number }): Call<ReadableStream<Uint8Array>>;
  /** The newest tasks made at or after `since`, at most `limit`. */
  figures(since: number, limit: number): Call<TaskFigures[]>;
}

export interface ShardApi extends PartnerCalls, OperatorCalls, BoardCalls {
  /** Takes the partner's profile from the directory, unless it has a newer one. */
  configure(profile: PartnerProfile, index: number): Call<void>;
}
