export interface PeerSkill {
  id: string;
  description: string;
  tags: string[];
}

/** An agent in the registry. The id and tags are the operator's word, and the rest is its card's. */
export interface Peer {
  id: string;
  tags: string[];
  name: string;
  description: string;
  skills: PeerSkill[];
}
