import { randomUUID } from 'node:crypto';
import type { Knex } from 'knex';

/** Where the other processes of a hub reach the one that holds a job. */
export interface HubNode {
  url: string;
  /** The certificate that it presents, as PEM. */
  certificate?: string;
}

export interface AgentJob {
  id: string;
  /** The agent's code. */
  agent: string;
  source: string;
  /** The hash of the ticket with which the run collects the rows. */
  ticket: string;
  /** Present once an agent has taken it. */
  node?: HubNode;
}

interface Row extends Omit<AgentJob, 'node'> {
  node: string | null;
  queued_at: string;
  expires: string;
}

const inSeconds = (seconds: number): string => new Date(Date.now() + seconds * 1000).toISOString();

/** A job outlasts its timeout by a minute. One without a timeout is cleared after a year, should its process have died. */
const expiryOf = (timeoutSeconds: number): string => inSeconds((timeoutSeconds || 365 * 86_400) + 60);

/** Where a run and an agent find each other, whichever process or node each is at. No query or row is kept here. */
export class AgentJobs {
  constructor(private readonly db: Knex) {}

  async add(job: Omit<AgentJob, 'id' | 'node'>, seconds: number): Promise<string> {
    const id = randomUUID();
    await this.db('agent_jobs').where('expires', '<', inSeconds(0)).delete();
    await this.db<Row>('agent_jobs').insert({ ...job, id, queued_at: inSeconds(0), expires: expiryOf(seconds) });
    return id;
  }

  /** Those that no agent has taken, the oldest first. */
  waiting(): Promise<Pick<AgentJob, 'id' | 'agent'>[]> {
    return this.#untaken().orderBy('queued_at').select('id', 'agent');
  }

  async find(id: string): Promise<AgentJob | undefined> {
    const row = await this.db<Row>('agent_jobs').where({ id }).first();
    return row && { ...row, node: row.node === null ? undefined : (JSON.parse(row.node) as HubNode) };
  }

  /** Of several who try at once, one succeeds. */
  async take(id: string, node: HubNode, seconds: number): Promise<boolean> {
    const change = { node: JSON.stringify(node), expires: expiryOf(seconds) };
    return (await this.#untaken().where({ id }).update(change)) === 1;
  }

  async remove(id: string): Promise<void> {
    await this.db('agent_jobs').where({ id }).delete();
  }

  #untaken(): Knex.QueryBuilder<Row, Row[]> {
    return this.db<Row, Row[]>('agent_jobs').whereNull('node').where('expires', '>', inSeconds(0));
  }
}
