import { once, setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { z } from 'zod';
import { version } from '../../../package.json';
import type { Health } from '../../../src-shared/agents.ts';
import { isKind, toFailure } from '../../../src-shared/errors.ts';
import { SourceThreads } from '../portal/index.ts';
import type { AgentConfig } from './config.ts';
import { removeAbandonedFolders } from './folders.ts';
import { checkHealth, CHECKS_AT_ONCE, healthLines, type HealthReport, writeHealthFile } from './health.ts';
import { type HubLink, hubOf } from './hub-client.ts';
import { Jobs, type AgentContext } from './jobs.ts';
import type { AgentLog } from './log.ts';
import { LONG_POLL_SECONDS, type Poll, pollAnswerSchema } from './protocol.ts';

/** Waits between attempts double up to these. The first is well within the time that a run waits for an agent. */
const MAX_BACKOFF_MS = { unreachable: 10_000, refused: 60_000 };
const LEAVE_MS = 2000;

async function assemble(config: AgentConfig): Promise<Omit<AgentContext, 'log'>> {
  // A script gets a new thread for each job, so it keeps nothing from the last one and may be edited at any time.
  const reuse = config.sources.every(({ script }) => script === undefined);
  const options = { script: 'agent-worker.js', atOnce: config.MaxJobs + CHECKS_AT_ONCE, reuse };
  return { config, hub: await hubOf(config), threads: new SourceThreads(options) };
}

/** One instance of an agent. */
class Instance {
  readonly jobs: Jobs;
  #health?: Health;
  #failures = 0;

  constructor(
    private readonly context: AgentContext,
    private readonly signal: AbortSignal,
  ) {
    this.jobs = new Jobs(context);
  }

  /** Stays in touch with the hub until the signal aborts. A fault is logged when it is new. */
  async stayConnected(): Promise<void> {
    const { hub, log } = this.context;
    for (let logged = ''; !this.signal.aborted; this.#failures++) {
      const error: unknown = await hub.connect((link) => this.#poll(link)).catch((cause: unknown) => cause);
      if (this.signal.aborted) return;
      const { message } = toFailure(error);
      if (this.#failures === 0 || message !== logged) log.error(`${(logged = message)} The agent keeps trying.`);
      const most = MAX_BACKOFF_MS[isKind(error, 'login', 'usage') ? 'refused' : 'unreachable'];
      await this.#pause(Math.min(500 * 2 ** this.#failures, most) * (0.5 + Math.random() / 2));
    }
  }

  async watchHealth(): Promise<void> {
    const { config, hub, log } = this.context;
    for (; !this.signal.aborted; await this.#pause(config.HealthInterval * 60_000)) {
      try {
        const { report, health } = await checkHealth(this.context);
        if (this.signal.aborted) return;
        const body = { instance: hub.keys.id, health: (this.#health = health) };
        for (const { healthy, line } of healthLines(report)) log[healthy ? 'info' : 'error'](`Health check. ${line}`);
        // The next poll carries it too.
        await hub.connect((link) => link.send({ path: '/health', body })).catch(() => undefined);
        await writeHealthFile(config.HealthFile, report);
      } catch (error) {
        if (!this.signal.aborted) log.error(toFailure(error).message);
      }
    }
  }

  async #poll(link: HubLink): Promise<void> {
    const { config, hub, log } = this.context;
    const polls = config.ListenUrl === undefined;
    for (let first = true; !this.signal.aborted; first = false) {
      const wantsJob = polls && this.jobs.hasRoom;
      const waits = wantsJob && config.LongPolling;
      const body: Poll = {
        ...{ publicKey: hub.keys.publicKey, host: hostname(), version, health: this.#health, wantsJob },
        waitSeconds: waits && !first ? LONG_POLL_SECONDS : 0,
        pauseSeconds: waits ? 0 : wantsJob ? config.PollInterval : LONG_POLL_SECONDS,
      };
      const answer = await link.json({ path: '/poll', body, signal: this.signal }, pollAnswerSchema);
      if (first) log.info(`Connected to the hub at ${config.Url.host}, which runs version ${answer.version}.`);
      if (answer.job !== undefined) await this.jobs.take(answer.job);
      this.#failures = 0;
      if (answer.job !== undefined || (polls && !wantsJob && this.jobs.hasRoom)) continue;
      await this.#pause(body.pauseSeconds * 1000, polls && !wantsJob ? this.jobs.anyEnded() : undefined);
    }
  }

  async #pause(ms: number, unless?: Promise<void>): Promise<void> {
    const waited = setTimeout(ms, undefined, { signal: this.signal }).catch(() => undefined);
    await Promise.race([waited, unless ?? waited]);
  }
}

/** Serves the hub's jobs until the signal aborts. It rejects only when it cannot start. */
export async function runAgent(config: AgentConfig, log: AgentLog, signal: AbortSignal): Promise<void> {
  setMaxListeners(0, signal);
  const context = { ...(await assemble(config)), log };
  const { hub, threads } = context;
  const instance = new Instance(context, signal);
  const url = config.ListenUrl === undefined ? undefined : new URL(config.ListenUrl);
  const server = url && (await (await import('./listen.ts')).listenForJobs(url, context, instance.jobs));
  await removeAbandonedFolders();
  log.info(`DataPortal agent ${version} has started. ${server ? `It listens on ${server.url}` : 'It polls for jobs.'}`);
  const connected = instance.stayConnected();
  void instance.watchHealth();
  if (!signal.aborted) await once(signal, 'abort');

  await Promise.all([server?.close(), instance.jobs.close(), connected]);
  const leave = { path: '/leave', body: { instance: hub.keys.id }, signal: AbortSignal.timeout(LEAVE_MS) };
  await hub.connect((link) => link.json(leave, z.unknown())).catch(() => undefined);
  await threads.close();
  log.info('The agent has stopped.');
}

/** Runs the health check once. The hub does not count this as the agent being online. */
export async function checkAgent(config: AgentConfig): Promise<HealthReport> {
  const context = await assemble(config);
  const { report } = await checkHealth(context).finally(() => context.threads.close());
  await writeHealthFile(config.HealthFile, report);
  return report;
}
