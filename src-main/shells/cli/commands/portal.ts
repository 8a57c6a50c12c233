import { type Command, Option } from 'commander';
import type { DataSourceView } from '../../../../src-shared/data-sources.ts';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Login } from '../../../../src-shared/users.ts';
import { counted } from '../../../../src-shared/wording.ts';
import { command, commandGroup, examples, repeated } from '../options.ts';
import { type JsonOption, listing, report, say } from '../output.ts';
import { addServerCommand } from '../server-command.ts';
import { cancelSignal } from '../signals.ts';
import { withStore } from '../with-store.ts';

interface PublishOptions extends JsonOption {
  from?: string;
  table?: string[];
  query?: string;
  withCode?: boolean;
  public?: boolean;
  user?: string;
  /** `--no-check` makes it false. */
  check: boolean;
}

async function askLogin(name: string): Promise<Login> {
  return { name, password: await (await import('../password.ts')).readPassword(name) };
}

const load = (): Promise<typeof import('../../../features/portal/publish.ts')> =>
  import('../../../features/portal/publish.ts');

function readers({ public: open, users }: Pick<DataSourceView, 'public' | 'users'>): string {
  return open ? 'anyone' : users.join(', ') || 'nobody';
}

async function publish(name: string, options: PublishOptions): Promise<void> {
  const { table: tables, query, withCode, user } = options;
  const { readEndpoint, withLoginAdvice } = await import('../read-transfer.ts');
  const given = await readEndpoint(options.from, 'from');
  const added = user === undefined ? [] : [await askLogin(user)];
  await withStore(async (store) => {
    const [portal, { engine }] = await Promise.all([load(), import('../perform.ts')]);
    const users = [...portal.readersBut(await store.dataSources.find(name), user), ...added];
    const endpoint = await store.dataSources.fillSecrets(name, given);
    const edit = { name, endpoint, tables, query, withCode, public: options.public ?? false, users };
    const { replaced, tables: labels } = await withLoginAdvice({ from: endpoint }, () =>
      portal.publish({ store, engine }, edit, { replace: true, check: options.check, signal: cancelSignal() }),
    );
    const who = readers({ ...edit, users: users.map((each) => each.name) });
    report(options, { name, replaced, tables: labels?.length, tableNames: labels }, [
      `Published "${name}"${labels ? ` (${counted(labels.length, 'table')})` : ''}. It can be read by ${who}.`,
      ...(labels ?? []).map((label) => `  ${label}`),
      ...(edit.public || users.length > 0 ? [] : ['Let someone in with "dataportal portal grant", or use --public.']),
    ]);
    const { http, https } = (await import('../../../features/portal/switches.ts')).portalSwitches(store);
    if (!options.json && !(await http.view()).on && !(await https.view()).on)
      say('The Portal is saved as off. Turn it on with "dataportal portal http --on", or "serve --portal-http PORT".');
  });
}

async function list(options: JsonOption): Promise<void> {
  const dataSources = await withStore((store) => store.dataSources.list());
  const rows = dataSources.map((each) => [
    each.name,
    each.location,
    each.query === undefined ? `${each.tables?.join(', ') || 'all'}${each.withCode ? ', with code' : ''}` : 'a query',
    readers(each),
  ]);
  report(options, { dataSources }, listing(['NAME', 'FROM', 'TABLES', 'READERS'], rows, 'Nothing is published.'));
}

async function withdraw(name: string, options: JsonOption): Promise<void> {
  await withStore(({ dataSources }) => dataSources.remove(name));
  report(options, { name }, [`Withdrew "${name}".`]);
}

async function grant(name: string, user: string, options: JsonOption): Promise<void> {
  const login = await askLogin(user);
  await withStore(async (store) => (await load()).grantReader(store, name, login));
  report(options, { name, user }, [`"${user}" may now read "${name}".`]);
}

async function revoke(name: string, user: string, options: JsonOption): Promise<void> {
  await withStore(async (store) => (await load()).revokeReader(store, name, user));
  report(options, { name, user }, [`Removed the user "${user}" from "${name}".`]);
}

async function browse(url: string, options: JsonOption): Promise<void> {
  if (!/^\s*portals?:\/\//i.test(url))
    throw new DataPortalError('usage', 'Write the Portal as portal://host:port, or as portals://host:port for HTTPS.');
  const endpoint = await (await import('../read-transfer.ts')).readEndpoint(url, 'from');
  const dataSources = await (await import('../../../connectors/web/portal/catalog.ts')).listDataSources(endpoint);
  const rows = dataSources.map(({ name, needsPassword }) => [name, needsPassword ? 'required' : 'not required']);
  report(options, { dataSources }, listing(['NAME', 'PASSWORD'], rows, 'That Portal publishes nothing.'));
}

export function addPublish(program: Command): void {
  command(
    program,
    'publish <NAME>',
    "make a database, chosen tables or a query a DataSource of this installation's Portal",
  )
    .option('--from <URL>', 'the database; a password that it leaves out is DATAPORTAL_FROM_PASSWORD')
    .option('--table <NAME>', 'a table or view, * and ? being wildcards; repeatable (default: all)', repeated)
    .addOption(new Option('--query <SQL>', 'a read-only query, which becomes one table').conflicts('table'))
    .addOption(new Option('--with-code', 'let readers take its views, routines and triggers too').conflicts('query'))
    .option('--user <NAME>', 'a user who may read it; the password is typed, piped in or DATAPORTAL_PASSWORD')
    .addOption(new Option('--public', 'let anyone who reaches the Portal read it').conflicts('user'))
    .option('--no-check', 'do not try the database first')
    .addHelpText(
      'after',
      examples(
        'dataportal publish Sales --from postgres://reader@db1/sales --user analyst',
        "dataportal publish Catalog --from shop.db --table 'product*' --public",
        'dataportal serve --portal-http 8280',
      ),
    )
    .action(publish);
}

export function addPortal(program: Command): void {
  const group = commandGroup(program, 'portal', "manage this installation's Portal, or see what another publishes", [
    'dataportal portal https --on --address 0.0.0.0',
    'dataportal portal grant Sales analyst',
    'dataportal portal browse portal://hub:8280',
  ]);
  command(group, 'list', 'list the DataSources published here', true).action(list);
  command(group, 'withdraw <NAME>', 'stop publishing a DataSource').action(withdraw);
  command(group, 'grant <NAME> <USER>', 'add a user, or set a password: typed, piped in or DATAPORTAL_PASSWORD').action(
    grant,
  );
  command(group, 'revoke <NAME> <USER>', 'remove a user').action(revoke);
  command(group, 'browse <URL>', 'list the DataSources of the Portal at portal://host:port').action(browse);
  for (const protocol of ['http', 'https'] as const) {
    addServerCommand(group, protocol, `show or change the ${protocol.toUpperCase()} server`, {
      title: `The ${protocol.toUpperCase()} Portal`,
      secure: protocol === 'https',
      pick: async (store) => (await import('../../../features/portal/switches.ts')).portalSwitches(store)[protocol],
    });
  }
}
