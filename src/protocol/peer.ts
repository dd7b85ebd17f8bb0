export interface PeerSkill {
  id: string;
  description: string;
  tags: string[];
}

/** An agent in the registry. An operator sets its id and tags, and the rest comes from its card. */
export interface Peer {
  id: string;
  tags: string[];
  name: string;
  description: string;
  skills: PeerSkill[];
}
