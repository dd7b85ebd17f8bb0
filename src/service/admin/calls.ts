/**
 * Every call of the operator API. The routes, the OpenAPI document and the command's client are made
 * from this table. Each function checks the role once more, since the console calls it directly.
 */
import { AuditQuery, listAudit } from "./audit.ts";
import * as board from "./board.ts";
import * as bulk from "./bulk.ts";
import { call, ofId, ofPartner, ofPath } from "./call.ts";
import { listContracts } from "./contracts.ts";
import * as deliveries from "./deliveries.ts";
import { ExportQuery, exportRecord } from "./export.ts";
import { NumberedPageQuery, PageQuery, Repeatable } from "./fields.ts";
import { listShards, ShardsQuery } from "./health.ts";
import { dismissUndelivered, InboxQuery, listInbox } from "./inbox.ts";
import { ItemsQuery, listItems } from "./items.ts";
import { listLiveKeys } from "./keys.ts";
import * as operators from "./operators.ts";
import * as partners from "./partners.ts";
import * as peers from "./peers.ts";
import { getStatistics, StatisticsQuery } from "./statistics.ts";
import * as actions from "./task-actions.ts";
import { FileQuery, getFile, getTask, listTasks, TasksQuery } from "./tasks.ts";
import { downloadUsage, UsageDownloadQuery } from "./usage.ts";
import * as webhook from "./webhook.ts";

const TASK = "/partners/:partnerId/tasks/:taskId";
const DELIVERY = "/partners/:partnerId/deliveries/:deliveryId";

const ACCOUNTS = [
  call("GET /me", {
    permission: "any",
    summary: "Say who the caller is",
    run: async (_, operator) => ({ operator }),
  }),
  call("GET /operators", {
    permission: "manage",
    summary: "List the operators",
    schema: PageQuery,
    run: operators.listOperators,
  }),
  call("POST /operators", {
    permission: "manage",
    summary: "Add an operator, with a token",
    schema: operators.AddOperatorRequest,
    status: 201,
    run: operators.addOperator,
  }),
  call("PATCH /operators/:id", {
    permission: "manage",
    summary: "Change an operator's name, address, partners or queues",
    schema: operators.ChangeOperatorRequest,
    run: ofId(operators.changeOperator),
  }),
  call("POST /operators/:id/token", {
    permission: "manage",
    summary: "Replace an operator's token",
    // Loose, so that a caller whose body has other fields is not refused.
    schema: Repeatable.loose(),
    status: 201,
    run: ofId(operators.replaceOperatorToken),
  }),
  call("DELETE /operators/:id", {
    permission: "manage",
    summary: "Revoke an operator for good",
    run: ofId(operators.revokeOperator),
  }),
  call("GET /keys", {
    permission: "manage",
    summary: "List the ids of the agent's own keys",
    run: listLiveKeys,
  }),
  call("GET /contracts", {
    permission: "manage",
    summary: "List every version of each skill's contract, private ones too",
    run: listContracts,
  }),
  call("GET /audit", {
    permission: "manage",
    summary: "List the changes to partners, keys, operators and peers",
    schema: AuditQuery,
    run: listAudit,
  }),
];

const PARTNERS = [
  call("GET /partners", {
    permission: "review",
    summary: "List the partners",
    schema: PageQuery,
    run: partners.listPartners,
  }),
  call("POST /partners", {
    permission: "manage",
    summary: "Add a partner, with a key and a webhook secret",
    schema: partners.AddPartnerRequest,
    status: 201,
    run: partners.addPartner,
  }),
  call("GET /partners/:partnerId", {
    permission: "review",
    summary: "Read a partner's settings and keys",
    run: ofPartner(partners.getPartner),
  }),
  call("PATCH /partners/:partnerId", {
    permission: "manage",
    summary: "Change a partner's settings",
    schema: partners.ChangePartnerRequest,
    run: ofPartner(partners.changePartner),
  }),
  call("POST /partners/:partnerId/keys", {
    permission: "manage",
    summary: "Give a partner a new key",
    schema: partners.RotateRequest,
    status: 201,
    run: ofPartner(partners.addKey),
  }),
  call("DELETE /partners/:partnerId/keys/:keyId", {
    permission: "manage",
    summary: "Revoke a key",
    run: (service, operator, _, { partnerId, keyId }) =>
      partners.revokeKey(service, operator, partnerId, keyId),
  }),
  call("POST /keys/find", {
    permission: "review",
    summary: "Find the partner and the id of a key",
    schema: partners.FindKeyRequest,
    run: partners.findKey,
  }),
  call("POST /partners/:partnerId/webhook-secret", {
    permission: "manage",
    summary: "Give a partner a new webhook secret",
    schema: partners.RotateRequest,
    status: 201,
    run: ofPartner(partners.rotateWebhookSecret),
  }),
  call("DELETE /partners/:partnerId/webhook-secret/old", {
    permission: "manage",
    summary: "Stop signing with a partner's older webhook secrets",
    run: ofPartner(partners.stopOldWebhookSecrets),
  }),
];

const INBOX = [
  call("GET /inbox", {
    permission: "review",
    summary: "List all that waits for a person",
    schema: InboxQuery,
    run: listInbox,
  }),
  call("POST /inbox/retry", {
    permission: "review",
    summary: "Retry all of a skill's held tasks",
    schema: bulk.RetryHeldRequest,
    run: bulk.retryHeld,
  }),
  call("POST /partners/:partnerId/undelivered/:position/dismiss", {
    permission: "review",
    summary: "Take the note of an undelivered notification out of the inbox",
    run: ofPath(dismissUndelivered),
  }),
  call("GET /webhook", {
    permission: "manage",
    summary: "Read the operators' webhook",
    run: webhook.getWebhook,
  }),
  call("PUT /webhook", {
    permission: "manage",
    summary: "Set the operators' webhook",
    schema: webhook.WebhookRequest,
    run: webhook.setWebhook,
  }),
  call("DELETE /webhook", {
    permission: "manage",
    summary: "Remove the operators' webhook",
    run: webhook.deleteWebhook,
  }),
  call("GET /webhook/deliveries", {
    permission: "manage",
    summary: "List the announcements that have not arrived",
    schema: NumberedPageQuery,
    run: webhook.listAnnouncements,
  }),
  call("POST /webhook/deliveries/:id/replay", {
    permission: "manage",
    summary: "Send an announcement again",
    run: ofId(webhook.replayAnnouncement),
  }),
];

const TASKS = [
  call("GET /tasks", {
    permission: "review",
    summary: "List or search tasks",
    schema: TasksQuery,
    run: listTasks,
  }),
  call("GET /partners/:partnerId/tasks", {
    permission: "review",
    summary: "List or search a partner's tasks",
    schema: TasksQuery,
    run: (service, operator, query, { partnerId }) =>
      listTasks(service, operator, { ...query, partner: partnerId }),
  }),
  call(`GET ${TASK}`, {
    permission: "review",
    summary: "Read a task with its record",
    run: ofPath(getTask),
  }),
  call(`GET ${TASK}/items`, {
    permission: "review",
    summary: "List a batch's items",
    schema: ItemsQuery,
    run: ofPath(listItems),
  }),
  call(`GET ${TASK}/files/:sha256`, {
    permission: "review",
    summary: "Download a stored file of a task, released or not",
    schema: FileQuery,
    run: (service, operator, query, params, raw) =>
      getFile(service, operator, { ...query, ...params }, raw),
  }),
  call(`POST ${TASK}/decision`, {
    permission: "review",
    summary: "Approve or refuse what waits for approval",
    schema: actions.DecisionRequest,
    run: ofPath(actions.decide),
  }),
  call(`POST ${TASK}/authorization`, {
    permission: "review",
    summary: "Grant or deny an authorisation",
    schema: actions.AuthorizationRequest,
    run: ofPath(actions.authorize),
  }),
  call(`POST ${TASK}/result`, {
    permission: "review",
    summary: "Send a corrected result through the gate",
    schema: actions.ResultRequest,
    run: ofPath(actions.correct),
  }),
  call(`POST ${TASK}/retry`, {
    permission: "review",
    summary: "Retry a held task",
    schema: actions.NoteRequest,
    run: ofPath(actions.retry),
  }),
  call(`POST ${TASK}/fail`, {
    permission: "review",
    summary: "Fail an open task",
    schema: actions.NoteRequest,
    run: ofPath(actions.fail),
  }),
  call(`POST ${TASK}/dismiss`, {
    permission: "review",
    summary: "Take a crashed task out of the inbox",
    schema: actions.NoteRequest,
    run: ofPath(actions.dismiss),
  }),
  call(`POST ${TASK}/cancel`, {
    permission: "manage",
    summary: "Cancel a task",
    schema: actions.NoteRequest,
    run: ofPath(actions.cancel),
  }),
  call(`DELETE ${TASK}`, {
    permission: "manage",
    summary: "Erase a finished task",
    schema: actions.NoteRequest,
    run: ofPath(actions.erase),
  }),
];

const DELIVERIES = [
  call("GET /deliveries", {
    permission: "review",
    summary: "List the notifications that have not arrived",
    schema: deliveries.DeliveriesQuery,
    run: deliveries.listDeliveries,
  }),
  call("GET /partners/:partnerId/deliveries", {
    permission: "review",
    summary: "List a partner's notifications that have not arrived",
    schema: deliveries.DeliveriesQuery,
    run: (service, operator, query, { partnerId }) =>
      deliveries.listDeliveries(service, operator, { ...query, partner: partnerId }),
  }),
  call("POST /partners/:partnerId/deliveries/replay", {
    permission: "review",
    summary: "Replay all of a partner's dead letters",
    schema: bulk.DeadLettersRequest,
    run: ofPartner(bulk.replayDeadLetters),
  }),
  call("POST /partners/:partnerId/deliveries/dismiss", {
    permission: "review",
    summary: "Give all of a partner's dead letters up",
    schema: bulk.DeadLettersRequest,
    run: ofPartner(bulk.dismissDeadLetters),
  }),
  call(`POST ${DELIVERY}/replay`, {
    permission: "review",
    summary: "Replay a dead letter",
    schema: deliveries.ReplayRequest,
    run: ofPath(deliveries.replayDelivery),
  }),
  call(`POST ${DELIVERY}/dismiss`, {
    permission: "review",
    summary: "Give a dead letter up",
    schema: actions.NoteRequest,
    run: ofPath(deliveries.dismissDelivery),
  }),
];

const REPORTS = [
  call("GET /statistics", {
    permission: "review",
    summary: "Count recent outcomes, checks, spend and refused requests",
    schema: StatisticsQuery,
    run: getStatistics,
  }),
  call("GET /shards", {
    permission: "manage",
    summary: "Say how full each shard is, and whether it is up to date",
    schema: ShardsQuery,
    run: listShards,
  }),
  call("GET /usage", {
    permission: "review",
    summary: "Count a month's tasks and spend by partner and skill",
    schema: UsageDownloadQuery,
    run: (service, operator, query, _, raw) => downloadUsage(service, operator, query, raw),
  }),
  call("GET /partners/:partnerId/export", {
    permission: "manage",
    summary: "Stream the record of a partner's tasks as JSON Lines",
    schema: ExportQuery,
    run: ofPartner(exportRecord),
  }),
];

const BOARD = [
  call("GET /board", {
    permission: "review",
    summary: "List the board's items",
    schema: board.BoardQuery,
    run: board.listBoard,
  }),
  call("POST /board/claims", {
    permission: "work",
    summary: "Claim a queue's oldest free item",
    schema: board.ClaimRequest,
    async run(service, operator, request) {
      const claim = await board.claimNext(service, operator, request);
      return claim ? { claim } : new Response(null, { status: 204 });
    },
  }),
  call("POST /board/claims/:id/extend", {
    permission: "work",
    summary: "Extend a claim's lease",
    schema: board.ExtendRequest,
    run: ofId(board.extendClaim),
  }),
  call("POST /board/claims/:id/result", {
    permission: "work",
    summary: "Send a claim's result",
    schema: board.SubmitRequest,
    run: ofId(board.submitResult),
  }),
  call("POST /board/claims/:id/return", {
    permission: "work",
    summary: "Give a claimed item back",
    schema: board.ReturnRequest,
    run: ofId(board.returnItem),
  }),
];

const PEERS = [
  call("GET /peers", { permission: "review", summary: "List the peers", run: peers.listPeers }),
  call("POST /peers", {
    permission: "manage",
    summary: "Register a peer, and pin its key",
    schema: peers.AddPeerRequest,
    status: 201,
    run: peers.addPeer,
  }),
  call("GET /peers/:id", {
    permission: "review",
    summary: "Read a peer",
    run: ofId(peers.getPeer),
  }),
  call("PATCH /peers/:id", {
    permission: "manage",
    summary: "Replace a peer's credential or tags",
    schema: peers.ChangePeerRequest,
    run: ofId(peers.changePeer),
  }),
  call("DELETE /peers/:id", {
    permission: "manage",
    summary: "Remove a peer",
    run: ofId(peers.removePeer),
  }),
  call("POST /peers/:id/refresh", {
    permission: "manage",
    summary: "Read a peer's card again",
    run: ofId(peers.refreshPeer),
  }),
  call("POST /peers/:id/accept", {
    permission: "manage",
    summary: "Trust a peer's new key",
    schema: peers.AcceptPeerRequest,
    run: ofId(peers.acceptPeer),
  }),
];

export const CALLS = [
  ...ACCOUNTS,
  ...PARTNERS,
  ...INBOX,
  ...TASKS,
  ...DELIVERIES,
  ...REPORTS,
  ...BOARD,
  ...PEERS,
];
