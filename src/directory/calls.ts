/** Each RPC call of the directory, and what it does. */
import { readAudit } from "../store/directory/audit.ts";
import { readHeld } from "../store/directory/inbox.ts";
import { readNames } from "../store/directory/names.ts";
import { readOperators, readRevokedIds } from "../store/directory/operators.ts";
import { readShardCounts } from "../store/directory/partners.ts";
import { readPeers } from "../store/directory/peers.ts";
import { addRefusals, readRefusals } from "../store/directory/refusals.ts";
import { deleteRequest } from "../store/directory/requests.ts";
import type { Storage } from "../store/sql.ts";
import {
  getWebhook,
  listAnnouncements,
  removeWebhook,
  replayAnnouncement,
  setWebhook,
} from "./announcements.ts";
import { listBoard, offerItem } from "./board.ts";
import type { Directory } from "./context.ts";
import {
  addKey,
  addWebhookSecret,
  findKey,
  findTrusts,
  revokeKey,
  stopOldWebhookSecrets,
} from "./credentials.ts";
import { dismissUndelivered, inboxTime, listInbox } from "./inbox.ts";
import { notify } from "./notices.ts";
import {
  addOperator,
  changeOperator,
  findOperator,
  findOperatorByEmail,
  replaceOperatorToken,
  revokeOperator,
} from "./operators.ts";
import { addPartner, changePartner, getPartner, listPartners } from "./partners.ts";
import { abandon } from "./peer-cancellations.ts";
import {
  acceptPeer,
  addPeer,
  changePeer,
  peerCatalogue,
  refreshPeer,
  removePeer,
  requirePeer,
} from "./peers.ts";
import { sharePermits } from "./permits.ts";
import { beginRequest, finishRequest } from "./requests.ts";
import { reportSpend } from "./spend.ts";

/**
 * Every call is safe to repeat, because ids and secrets are made by the caller. A change to a
 * partner is in force on all its shards when the call returns. A call that changes something takes
 * the operator's id last, for the audit trail.
 */
export const CALLS = {
  addPartner,
  changePartner,
  getPartner,
  listPartners,
  shardCounts: onStorage(readShardCounts),
  reportSpend,

  addKey,
  revokeKey,
  addWebhookSecret,
  stopOldWebhookSecrets,
  findKey,
  findTrusts,

  addOperator,
  changeOperator,
  replaceOperatorToken,
  revokeOperator,
  findOperator,
  findOperatorByEmail,
  listOperators: onStorage(readOperators),
  revokedOperators: onStorage(readRevokedIds),

  names: onStorage(readNames),
  listAudit: onStorage(readAudit),
  addRefusals: onStorage(addRefusals),
  listRefusals: onStorage(readRefusals),

  beginRequest,
  finishRequest,
  forgetRequest: onStorage(deleteRequest),

  notify,
  sharePermits,
  listInbox,
  dismissUndelivered,
  inboxTime,
  listHeld: onStorage(readHeld),
  listBoard,
  offerItem,

  getWebhook,
  setWebhook,
  deleteWebhook: removeWebhook,
  listAnnouncements,
  replayAnnouncement,

  addPeer,
  changePeer,
  acceptPeer,
  refreshPeer,
  getPeer: requirePeer,
  listPeers: onStorage(readPeers),
  removePeer,
  peerCatalogue,
  abandon,
};

function onStorage<Values extends unknown[], T>(
  query: (storage: Storage, ...values: Values) => T,
): (directory: Directory, ...values: Values) => T {
  return ({ storage }, ...values) => query(storage, ...values);
}
