import type { Knex } from 'knex';
import type { AgentInstance, Health } from '../../../../src-shared/agents.ts';

const FORGOTTEN_MS = 86_400_000;

interface Row {
  agent: string;
  id: string;
  host: string;
  version: string;
  public_key: string;
  last_seen: string;
  online_until: string;
  health: string | null;
}

interface Contact extends Pick<AgentInstance, 'id' | 'host' | 'version' | 'health'> {
  publicKey: object;
  /** How long it counts as online without another contact. */
  validMs: number;
}

const moment = (offsetMs: number = 0): string => new Date(Date.now() + offsetMs).toISOString();

/** The running processes of agents, as they last reported to any node. */
export class AgentInstances {
  constructor(private readonly db: Knex) {}

  /** By the agent's code. One that has stopped is left out where another runs on its host. */
  async byAgent(): Promise<Map<string, AgentInstance[]>> {
    const now = moment();
    const found = new Map<string, AgentInstance[]>();
    for (const row of await this.db<Row>('agent_instances').orderBy('online_until', 'desc')) {
      const { agent, id, host, version, last_seen: lastSeen } = row;
      const [others, online] = [found.get(agent) ?? [], row.online_until > now];
      const health = row.health === null ? undefined : (JSON.parse(row.health) as Health);
      if (online || !others.some((other) => other.host === host))
        found.set(agent, [...others, { id, host, version, online, lastSeen, health }]);
    }
    for (const instances of found.values()) instances.sort((a, b) => (a.host + a.id < b.host + b.id ? -1 : 1));
    return found;
  }

  /** Records a contact. Gives the way to take it back, which does nothing once there has been a later one. */
  async seen(agent: string, { publicKey, health, validMs, ...rest }: Contact): Promise<() => Promise<void>> {
    const mark = { agent, id: rest.id, online_until: moment(validMs) };
    const row = { ...rest, ...mark, public_key: JSON.stringify(publicKey), last_seen: moment() };
    await this.db<Row>('agent_instances')
      .insert({ ...row, ...(health && { health: JSON.stringify(health) }) })
      .onConflict(['agent', 'id'])
      .merge();
    await this.db('agent_instances').where({ agent }).where('online_until', '<', moment(-FORGOTTEN_MS)).delete();
    return () => this.#setOffline(mark);
  }

  leave(agent: string, id: string): Promise<void> {
    return this.#setOffline({ agent, id });
  }

  async setHealth(agent: string, id: string, health: Health): Promise<void> {
    await this.db<Row>('agent_instances')
      .where({ agent, id })
      .update({ health: JSON.stringify(health) });
  }

  async find(agent: string, id: string): Promise<{ host: string; publicKey: object } | undefined> {
    const row = await this.db<Row>('agent_instances').where({ agent, id }).first();
    return row && { host: row.host, publicKey: JSON.parse(row.public_key) as object };
  }

  async anyOnline(agent: string): Promise<boolean> {
    const online = this.db<Row>('agent_instances').where({ agent }).where('online_until', '>', moment());
    return (await online.first()) !== undefined;
  }

  async #setOffline(which: Partial<Row>): Promise<void> {
    await this.db<Row>('agent_instances').where(which).update({ online_until: moment(), last_seen: moment() });
  }
}
