import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { counted } from '../../../src-shared/wording.ts';
import { connections, findConnector } from '../../connectors/endpoints.ts';
import type { Source } from '../../engine/source.ts';
import { concealed, hostSources, redactor, Refusal, type Surroundings } from '../portal/index.ts';
import type { AgentDataSource } from './config.ts';
import type { Listed } from './protocol.ts';

export interface AgentTask {
  /** Absent for a health check. `folder` is for a script's files, and does not exist yet. */
  job?: { id: string; host: string; folder: string };
  /** What the hub asks for, and the entry of that name in the agent's file. */
  listed: Listed;
  source?: AgentDataSource;
  compress: boolean;
}

/** The entry's endpoint, with the login that the hub holds for it. The hub can change nothing else. */
function endpointFor({ source, listed: { user, password = '' } }: AgentTask): Endpoint | undefined {
  const endpoint = source?.endpoint;
  const login: Endpoint['settings'] = user ? { user, password } : password ? { password } : {};
  return endpoint && { ...endpoint, settings: { ...endpoint.settings, ...login } };
}

/** A health check lists the tables too, since some sources connect only when they are asked something. */
async function openPlain(endpoint: Endpoint, signal: AbortSignal, checking: boolean): Promise<Source> {
  const source = await connections.openSource(endpoint, signal);
  try {
    if (checking) await source.list();
    return findConnector(endpoint.connector).sheets
      ? (await import('./sheets/source.ts')).sheetQueries(source)
      : source;
  } catch (error) {
    await source.close();
    throw error;
  }
}

async function open(task: AgentTask, { signal, log }: Surroundings, redact: (text: string) => string): Promise<Source> {
  const { job, listed, source } = task;
  if (!source) throw new Refusal('not-found', `The agent's file has no DataSource named "${listed.name}".`);
  const endpoint = endpointFor(task);
  const fields = endpoint ? findConnector(endpoint.connector).fields.shape : {};
  if ('allowedUrls' in fields && !String(endpoint?.settings.allowedUrls ?? '').trim()) {
    const advice = 'List the base URLs that jobs may ask for in Configuration.AllowedUrls';
    throw new Refusal('privilege', `The agent's DataSource "${source.name}" allows no URL. ${advice}.`);
  }
  if ((listed.user || listed.password) && !('user' in fields))
    throw new Refusal('usage', `The hub holds a login for "${source.name}", but that kind of source takes none.`);
  if (job) log(`${job.host} took the job, and reads "${source.name}".`);
  const script =
    source.script === undefined ? undefined : await (await import('./scripts/load.ts')).loadScript(source.script);
  const plain = endpoint && (await openPlain(endpoint, signal, job === undefined));
  plain?.onLog?.((message) => log(redact(message)));
  if (plain && !script) return plain;
  const { scriptedSource } = await import('./scripts/source.ts');
  return scriptedSource(plain, script ?? {}, {
    id: job?.id ?? '',
    folder: job?.folder ?? '',
    source: source.name,
    log,
  });
}

hostSources<AgentTask>((task, surroundings) => {
  const endpoint = endpointFor(task);
  const redact = endpoint ? redactor(endpoint, [task.source?.connection ?? '']) : String;
  return {
    open: () => open(task, surroundings, redact),
    // Whoever writes a query needs the database's own words about it. Words about connecting are the agent's alone.
    conceal(error, call) {
      const { kind, message, remedies } = toFailure(error);
      const aboutQuery = call && !['unreachable', 'login', 'interrupted'].includes(kind);
      if (aboutQuery) return new DataPortalError(kind, redact(message), { remedies });
      return concealed(error, `the agent's DataSource "${task.listed.name}"`, call);
    },
    closed({ rows, failed }) {
      if (task.job) surroundings.log(`The job ${failed ? 'failed after' : 'ended, with'} ${counted(rows, 'row')}.`);
    },
  };
});
