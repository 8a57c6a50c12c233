import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import type { Knex } from 'knex';
import type { z } from 'zod';
import { type AgentEdit, agentSchema, type AgentView } from '../../../../src-shared/agents.ts';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { sameName } from '../../../../src-shared/names.ts';
import { validate } from '../../../../src-shared/validate.ts';
import { notFound, write } from '../../../platform/store/database.ts';
import type { Sealed, Vault } from '../../../platform/store/vault.ts';
import { randomToken } from '../../../platform/tokens.ts';
import { AgentInstances } from './agent-instances.ts';
import { AgentJobs } from './agent-jobs.ts';

interface Row {
  code: string;
  name: string;
  /** Encrypted. Null once it is revoked. */
  key: string | null;
  body: string;
}

type Settings = z.output<typeof agentSchema>;

interface Body extends Omit<Settings, 'name' | 'sources'> {
  sources: (Omit<Settings['sources'][number], 'password'> & { login: Sealed<string> })[];
}

/** An agent with its secrets. A revoked one has no key. */
export interface Agent extends Settings {
  code: string;
  key?: string;
}

const formerNamesOf = (row?: Row): string[] => (row && (JSON.parse(row.body) as Body).formerNames) ?? [];

/** The agent that has this name, or has had it. */
async function holderOf(db: Knex, name: string): Promise<Row | undefined> {
  return (await db<Row>('agents')).find((row) => row.name === name || formerNamesOf(row).includes(name));
}

function nameTaken(name: string, holder: Row): DataPortalError {
  const former = `"${name}" is a former name of the agent "${holder.name}", which transfers still reach by it. Choose another name, or make that agent forget this one.`;
  return new DataPortalError('usage', holder.name === name ? `There is an agent named "${name}" already.` : former);
}

/** The agents whose hub this installation is. Both sides sign with an agent's key, so it is encrypted, not hashed. */
export class Agents {
  readonly instances: AgentInstances;
  readonly jobs: AgentJobs;

  constructor(
    private readonly db: Knex,
    private readonly vault: Vault,
  ) {
    this.instances = new AgentInstances(db);
    this.jobs = new AgentJobs(db);
  }

  /** By name, without secrets. */
  async list(): Promise<AgentView[]> {
    const instances = await this.instances.byAgent();
    return (await this.db<Row>('agents').orderBy('name')).map(({ code, name, key, body }) => {
      const { sources, ...rest } = JSON.parse(body) as Body;
      return {
        ...{ ...rest, code, name, revoked: key === null, instances: instances.get(code) ?? [] },
        sources: sources.map(({ login, ...source }) => ({ ...source, hasPassword: 'password' in login.secrets })),
      };
    });
  }

  async get(name: string): Promise<AgentView> {
    const found = (await this.list()).find((agent) => agent.name === name);
    if (!found) throw notFound('agent', name);
    return found;
  }

  /**
   * With secrets, by its name or a former one. A destination knows whose tables it holds, and how far they are loaded, by
   * the source's URL. So a transfer keeps the name that it was given.
   */
  async openNamed(name: string): Promise<Agent | undefined> {
    const row = await holderOf(this.db, name);
    return row && this.open({ code: row.code });
  }

  /** With secrets. */
  async open(which: { code: string }): Promise<Agent | undefined> {
    const row = await this.db<Row>('agents').where(which).first();
    if (!row) return undefined;
    const { sources, ...rest } = JSON.parse(row.body) as Body;
    const { key } = await this.vault.open<string>({ plain: {}, secrets: row.key === null ? {} : { key: row.key } });
    const opened = sources.map(async ({ login, ...source }) => ({ ...source, ...(await this.vault.open(login)) }));
    return { ...rest, code: row.code, name: row.name, key, sources: await Promise.all(opened) };
  }

  /** Adds an agent, which has no key until `issueKey`; with `previousName`, changes that one. */
  async save(edit: AgentEdit, previousName?: string): Promise<void> {
    const { name, formerNames, sources, keystoreFile, ...rest } = validate(agentSchema, edit, 'The agent');
    const twice = sources.find((source, index) => sources.findIndex((s) => sameName(s.name, source.name)) < index);
    if (twice) throw new DataPortalError('usage', `The source "${twice.name}" is listed twice.`);
    const logins = await Promise.all(sources.map(({ password = '' }) => this.vault.seal({ password }, ['password'])));
    await write(this.db, async (db) => {
      const stored = await db<Row>('agents')
        .where({ name: previousName ?? '' })
        .first();
      if (previousName !== undefined && !stored) throw notFound('agent', previousName);
      const holder = await holderOf(db, name);
      if (holder && holder.code !== stored?.code) throw nameTaken(name, holder);
      const kept = formerNamesOf(stored).filter((each) => formerNames?.includes(each) ?? true);
      const before = stored ? (JSON.parse(stored.body) as Body).sources : [];
      const body: Body = {
        ...rest,
        formerNames: [...kept, previousName ?? name].filter((each) => each !== name),
        keystoreFile: keystoreFile && resolve(keystoreFile),
        sources: sources.map(({ password, ...source }, index) => {
          const same = before.find((each) => sameName(each.name, source.name) && each.user === source.user);
          const login = password === undefined ? same?.login : logins[index];
          return { ...source, login: login ?? { plain: {}, secrets: {} } };
        }),
      };
      const values = { name, body: JSON.stringify(body) };
      if (stored) await db('agents').where({ code: stored.code }).update(values);
      else await db('agents').insert({ ...values, code: randomUUID() });
    });
  }

  /** Gives the agent a new key, which locks out the old one. */
  async issueKey(name: string): Promise<string> {
    const key = randomToken();
    await this.#setKey(name, (await this.vault.seal({ key }, ['key'])).secrets.key);
    return key;
  }

  revoke(name: string): Promise<void> {
    return this.#setKey(name);
  }

  async remove(name: string): Promise<void> {
    if ((await this.db('agents').where({ name }).delete()) === 0) throw notFound('agent', name);
  }

  async #setKey(name: string, key: string | null = null): Promise<void> {
    await write(this.db, async (db) => {
      const row = await db<Row>('agents').where({ name }).first();
      if (!row) throw notFound('agent', name);
      await db('agents').where({ name }).update({ key });
      await db('agent_instances').where({ agent: row.code }).delete();
    });
  }
}
