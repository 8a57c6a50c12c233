import { findProgram } from '../scripts/programs.js';
import { cliPath } from '../test-support/cli.ts';
import { createCli, freePort, type TestDatabase } from '../test-support/index.ts';
import { words } from '../test-support/shell.ts';
import { startAgent } from './agent.ts';
import { measure, type Measurement, peakMegabytes } from './measure.ts';
import type { Peer } from './routes.ts';

export interface Entrant {
  name: string;
  /** DataPortal's copies must be exact. A peer's faults are only reported. */
  ours: boolean;
  /** Fills the empty destination with what the entrant is to find there. This is not timed. */
  prepare?(to: TestDatabase): Promise<void>;
  copy(to: TestDatabase): Promise<Measurement>;
  /** Frees what the entrant holds, and may add a remark to its result. */
  close?(): Promise<string>;
}

export interface Result {
  entrant: Entrant;
  runs: Measurement[];
  faults: Set<string>;
  remark?: string;
}

export function direct(from: string, { env } = createCli(), command = ['transfer']): Entrant {
  const copy = (to: TestDatabase) =>
    measure(words(process.execPath, cliPath, ...command, '--from', from, '--to', to.url), env);
  return { name: 'DataPortal', ours: true, copy };
}

/** The Portal is a second installation that is already running, as it would be in use. */
export async function throughPortal(from: TestDatabase): Promise<Entrant> {
  const cli = createCli();
  const published = await cli.run(['publish', 'Shop', '--from', from.url, '--public']);
  if (published.status !== 0) throw new Error(published.stderr);
  const port = await freePort();
  const portal = cli.start(['serve', '--portal-http', String(port)]);
  await portal.waitFor(new RegExp(`:${port}\\b`));
  return {
    ...direct(`portal://127.0.0.1:${port}/Shop`),
    name: 'DataPortal through a Portal',
    async close() {
      const remark = `the Portal itself peaked at ${peakMegabytes(portal.child.pid).toFixed(0)} MB`;
      await portal.stop();
      return remark;
    },
  };
}

/** The hub and the agent are already running, and speak TLS. The transfer is the hub's. */
export async function throughAgent(from: TestDatabase): Promise<Entrant> {
  const hub = createCli();
  await hub.run(['portal', 'https', '--on', '--port', String(await freePort())]);
  const { stdout: config } = await hub.run(['agents', 'add', 'Plant', '--source', 'Shop']);
  const service = hub.start(['serve']);
  await service.waitFor(/Portal listens/);
  const agent = await startAgent(config, from);
  return {
    ...direct('agent://Plant/Shop', hub),
    name: 'DataPortal through an agent',
    async close() {
      const [atAgent, atHub] = [agent, service].map(({ child }) => peakMegabytes(child.pid).toFixed(0));
      await agent.stop();
      await service.stop();
      return `the agent peaked at ${atAgent} MB, and the hub's service at ${atHub} MB`;
    },
  };
}

export function installedPeers(peers: Peer[], from: TestDatabase): Entrant[] {
  return peers.flatMap((peer) => {
    const absent = peer.programs.filter((program) => !findProgram(program));
    if (absent.length === 0) return { name: peer.name, ours: false, copy: (to) => measure(peer.command(from, to)) };
    console.error(`Leaving out ${peer.name}: ${absent.join(' and ')} must be installed.`);
    return [];
  });
}

export interface Course {
  entrants: Entrant[];
  /** Names what is wrong with a copy. */
  check(to: TestDatabase): Promise<string[]>;
}

export interface Track {
  rounds: number;
  /** An empty destination. */
  create(): Promise<TestDatabase>;
  /** Leaves the servers with no writes pending. */
  settle?(): Promise<unknown>;
}

/** Entrants take turns, so that a drift in the machine's speed falls on all of them. Every copy is checked. */
export async function race(course: Course, track: Track): Promise<Result[]> {
  const results = course.entrants.map((entrant): Result => ({ entrant, runs: [], faults: new Set() }));
  for (let round = 1; round <= track.rounds; round++) {
    for (const { entrant, runs, faults } of results) {
      const to = await track.create();
      await entrant.prepare?.(to);
      await track.settle?.();
      try {
        const run = await entrant.copy(to);
        console.error(`  round ${round}: ${entrant.name} took ${run.seconds.toFixed(2)} s`);
        for (const fact of await course.check(to)) faults.add(`wrong ${fact}`);
        runs.push(run);
      } catch (error) {
        console.error(`  round ${round}: ${entrant.name}: ${String(error)}`);
        faults.add('a run failed');
      }
      await to.drop();
    }
  }
  for (const result of results) result.remark = await result.entrant.close?.();
  return results;
}
