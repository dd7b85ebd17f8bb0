/** Each RPC call of the directory, and what it does. */
import { deleteWebhook, readWebhook, writeWebhook } from "../store/directory/announcements.ts";
import { readOperators } from "../store/directory/operators.ts";
import { deletePeer, readPeers } from "../store/directory/peers.ts";
import type { Storage } from "../store/sql.ts";
import { listAnnouncements, replayAnnouncement } from "./announcements.ts";
import { listBoard, offerItem } from "./board.ts";
import type { Directory } from "./context.ts";
import { addKey, addWebhookSecret, findKey, findTrusts, revokeKey } from "./credentials.ts";
import { listInbox } from "./inbox.ts";
import { notify } from "./notices.ts";
import { addOperator, findOperator, replaceOperatorToken, revokeOperator } from "./operators.ts";
import { addPartner, changePartner, getPartner, listPartners } from "./partners.ts";
import { abandon } from "./peer-cancellations.ts";
import {
  acceptPeer,
  addPeer,
  changePeer,
  peerCatalogue,
  refreshPeer,
  requirePeer,
} from "./peers.ts";

/**
 * Every call is safe to repeat, because ids and secrets are made by the caller. A change to a
 * partner is in force on all its shards when the call returns.
 */
export const CALLS = {
  addPartner,
  changePartner,
  getPartner,
  listPartners,

  addKey,
  revokeKey,
  addWebhookSecret,
  findKey,
  findTrusts,

  addOperator,
  replaceOperatorToken,
  revokeOperator,
  findOperator,
  listOperators: onStorage(readOperators),

  notify,
  listInbox,
  listBoard,
  offerItem,

  getWebhook: onStorage(readWebhook),
  setWebhook: onStorage(writeWebhook),
  deleteWebhook: onStorage(deleteWebhook),
  listAnnouncements,
  replayAnnouncement,

  addPeer,
  changePeer,
  acceptPeer,
  refreshPeer,
  getPeer: requirePeer,
  listPeers: onStorage(readPeers),
  removePeer: onStorage(deletePeer),
  peerCatalogue,
  abandon,
};

function onStorage<Values extends unknown[], T>(
  query: (storage: Storage, ...values: Values) => T,
): (directory: Directory, ...values: Values) => T {
  return ({ storage }, ...values) => query(storage, ...values);
}
