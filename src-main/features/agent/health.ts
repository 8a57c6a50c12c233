import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { z } from 'zod';
import { version } from '../../../package.json';
import type { Health } from '../../../src-shared/agents.ts';
import { DataPortalError, type Failure, toFailure } from '../../../src-shared/errors.ts';
import { sameName } from '../../../src-shared/names.ts';
import { readFrames } from '../../connectors/web/portal/frames.ts';
import type { AgentDataSource } from './config.ts';
import type { AgentContext } from './jobs.ts';
import { type Listed, listedSourcesSchema } from './protocol.ts';

export const CHECKS_AT_ONCE = 2;
const CHECK_MS = 60_000;

interface Check {
  healthy: boolean;
  problem?: string;
}

/** What the health file holds. Unlike what the hub is told, it gives each cause in full. */
export interface HealthReport {
  healthy: boolean;
  at: string;
  version: string;
  hub: Check;
  sources: (Check & { name: string })[];
}

const verdict = (problem?: string): Check => ({ healthy: problem === undefined, problem });

/** Opens a source as a job would. `told` is for the hub. */
async function checkSource(
  { threads }: Pick<AgentContext, 'threads'>,
  source: AgentDataSource,
  listed: Listed = { name: source.name, user: '' },
): Promise<{ told?: string; cause?: string }> {
  let cause: string | undefined;
  let closed = (): void => undefined;
  const over = new Promise<void>((resolve) => (closed = resolve));
  const session = threads.open({ listed, source, compress: false }, (remark) => {
    if (remark.type === 'problem') cause ??= remark.message;
    if (remark.type === 'closed') closed();
  });
  const timer = setTimeout(() => session.fail(new DataPortalError('failed', 'It did not answer in time.')), CHECK_MS);
  let told: string | undefined;
  for await (const frame of readFrames(session.status)) {
    if (frame.kind === 'failure') told = (frame.value as Failure).message;
    if (frame.kind !== 'log') break;
  }
  clearTimeout(timer);
  await over;
  return { told, cause: told && (cause ?? told) };
}

/** Tests the hub, and then each source with the login that the hub may hold for it. */
export async function checkHealth(parts: Omit<AgentContext, 'log'>): Promise<{ report: HealthReport; health: Health }> {
  const { config, hub } = parts;
  let hubProblem: string | undefined;
  const listed = await hub
    .connect((link) => link.json({ path: '/sources', body: hub.keys.publicKey }, z.string()))
    .then(async (jwe) => listedSourcesSchema.parse(await hub.keys.decrypt(jwe)))
    .catch((error: unknown) => ((hubProblem = toFailure(error).message), []));
  const results = await pLimit(CHECKS_AT_ONCE).map(config.sources, async (source) => {
    const login = listed.find(({ name }) => sameName(name, source.name));
    return { name: source.name, ...(await checkSource(parts, source, login)) };
  });
  const at = new Date().toISOString();
  const sources = results.map(({ name, cause }) => ({ name, ...verdict(cause) }));
  const healthy = hubProblem === undefined && sources.every((source) => source.healthy);
  return {
    report: { healthy, at, version, hub: verdict(hubProblem), sources },
    health: { at, sources: results.map(({ name, told }) => ({ name, problem: told })) },
  };
}

/** A monitor never reads half a file. */
export async function writeHealthFile(file: string | undefined, report: HealthReport): Promise<void> {
  if (file === undefined) return;
  const unfinished = `${file}.${process.pid}`;
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(unfinished, `${JSON.stringify(report, undefined, 2)}\n`);
    await rename(unfinished, file);
  } catch (cause) {
    throw new DataPortalError('failed', `The HealthFile cannot be written: ${toFailure(cause).message}.`, { cause });
  }
}

export function healthLines({ hub, sources }: HealthReport): (Check & { line: string })[] {
  const checks = [{ ...hub, what: 'The hub' }, ...sources.map((each) => ({ ...each, what: `"${each.name}"` }))];
  return checks.map((check) => ({ ...check, line: `${check.what}: ${check.problem ?? 'healthy.'}` }));
}
