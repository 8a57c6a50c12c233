import { readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { absentDatabase, missing, scratchFolder } from '../../../../test-support/index.ts';
import { entry, fail, smallShop, startHub, succeed } from '../../../../test-support/portal.ts';
import { patiently } from '../../../../test-support/service.ts';

/** An agent with one source on the small shop for each script, which is a file's path or its text. */
async function withScripts(scripts: Record<string, string>, more: Record<string, object> = {}) {
  const [{ cli, startAgent }, shop] = await Promise.all([startHub(Object.keys(scripts)), smallShop()]);
  const fileOf = (name: string, script: string) => (script.startsWith('examples/') ? resolve(script) : `${name}.ts`);
  const entries = Object.entries(scripts);
  const DataSources = entries.map(([name, script]) =>
    entry(name, shop.url, { Script: fileOf(name, script), ...more[name] }),
  );
  const temporary = scratchFolder();
  const files = Object.fromEntries(entries.map(([name, script]) => [`${name}.ts`, script]));
  const agent = await startAgent({ DataSources }, files, { TMPDIR: temporary });
  const to = absentDatabase('postgres');
  const args = (name: string, ...rest: string[]) => [
    'transfer',
    '--from',
    `agent://Plant/${name}`,
    '--to',
    to.url,
    '--replace-existing',
    ...rest,
  ];
  return { cli, agent, shop, to, args, temporary };
}

describe.skipIf(missing('postgres'))("an agent's script", () => {
  test('has four events, each once, and can change the query and the file', async () => {
    const { cli, to, args, temporary } = await withScripts({
      Erp: String.raw`
        import { appendFileSync } from 'node:fs';
        export function beforeExtract(job: { query: string } & any) {
          job.log('1 ' + job.parameters.LEAST);
          job.query += ' AND id < 3';
        }
        export async function afterExtract(job) {
          job.log('2 ' + job.columns);
          await job.editRows((row) => ({ ...row, note: row.note ?? 'tab\there' }));
        }
        export function beforeUpload(job) {
          job.log('3');
          appendFileSync(job.file, '8\tfrom Windows\r\n\r\n9\t\\N');
        }
        export const afterUpload = (job) => job.log('4 ' + job.rows);`,
    });
    const query = [
      '--query',
      'SELECT id, note FROM orders WHERE id >= :Least',
      '--declare',
      'Least:number=1',
      '--verify',
    ];
    const { status, stderr } = await cli.run(args('Erp', ...query));
    expect(status, stderr).toBe(0);
    expect(stderr.match(/(?<=^Agent "Plant": )[1-4]( .*)?$/gm)).toEqual(['1 1', '2 id,note', '3', '4 4']);
    expect(await to.query('SELECT * FROM query ORDER BY id')).toEqual([
      '1|a\\b',
      '2|tab\there',
      '8|from Windows',
      '9|NULL',
    ]);
    await expect.poll(() => readdirSync(temporary), patiently).toEqual([]);
  });

  test('can supply the rows, exactly, and an incremental load takes only the new ones', async () => {
    const { cli, to, args } = await withScripts({
      Erp: `export const beforeExtract = (job) => job.supply(
        { id: 'integer', amount: 'decimal(20,2)', at: 'instant', day: 'date', ok: 'boolean', bytes: 'binary' },
        [{ id: 1 }, { id: 2n ** 62n, amount: '123456789012345678.91', at: new Date(1), day: new Date(0), ok: true, bytes: Buffer.of(0, 255) }]);`,
    });
    for (let run = 0; run < 2; run++)
      await succeed(cli, args('Erp', '--query', 'x', '--mode', 'incremental', '--cursor', 'id'));
    expect(await to.query(`SELECT id, amount, at AT TIME ZONE 'UTC', day, ok, bytes FROM query ORDER BY id`)).toEqual([
      '1|NULL|NULL|NULL|NULL|NULL',
      '4611686018427387904|123456789012345678.91|1970-01-01 00:00:00.001|1970-01-01|t|\\x00ff',
    ]);
  });

  test('can fail the job at any event, and its own faults stay with the agent', async () => {
    const events = ['beforeExtract', 'afterExtract', 'beforeUpload', 'afterUpload'];
    const faults = {
      Throws: ['export function afterExtract() { throw new Error("secret_word") }', 'failed in afterExtract'],
      Exits: ['export const afterExtract = () => process.exit(3)', 'stopped abruptly'],
      Misspelt: ['export function beforeextract() {}', 'exports none of'],
      Syntax: ['export function (', 'failed to load'],
      Ragged: [
        `import fs from 'fs'; export const afterExtract = (job) => fs.appendFileSync(job.file, '4\\n')`,
        'line 4 has 1 value',
      ],
      Forgets: [
        'export const afterExtract = (job) => job.editRows((row) => { row.note = "" })',
        'must answer with the row',
      ],
    };
    const cases = [
      ...events.map(
        (event) =>
          [
            event,
            `export function ${event}(job) { job.log('last words'); job.fail('Closed.') }`,
            /last words[^]*Closed/,
          ] as const,
      ),
      ...Object.entries(faults).map(
        ([name, [script = '', message = '']]) => [name, script, new RegExp(message)] as const,
      ),
    ];
    const { cli, agent, to, args } = await withScripts(
      Object.fromEntries(cases.map(([name, script]) => [name, script])),
    );
    for (const [name, , message] of cases) {
      const said = await fail(cli, args(name, '--table', 'orders'));
      expect(said).toMatch(message);
      expect(said).not.toContain('secret_word');
    }
    await expect(to.query('TABLE orders')).rejects.toThrow('does not exist');
    expect(agent.output.stderr).toContain('secret_word');
  });

  test('that cannot be loaded fails the health check with its cause', async () => {
    const files = { 'a.js': 'export function (', 'b.ts': 'export function (', 'c.py': 'pass', 'd.groovy': '' };
    const DataSources = [...Object.keys(files), 'e.js'].map((Script) =>
      entry(Script, '', { DataSourceType: 'SCRIPT', Script }),
    );
    const { agentCli } = await startHub([]);
    expect((await fail(agentCli({ DataSources }, files), ['agent', '--check'])).trim().split('\n')).toEqual([
      'The hub: healthy.',
      ...[
        /Unexpected token .*a\.js:1/,
        /Unexpected token .*b\.ts:1/,
        /is a \.py file.*JavaScript or TypeScript/,
        /is a \.groovy file/,
        /There is no file .*e\.js/,
      ].map((cause): unknown => expect.stringMatching(cause)),
    ]);
  });

  test('from the examples does what it says', async () => {
    const scripts = Object.fromEntries(
      ['change-query', 'edit-rows', 'supply-rows'].map((name) => [name, `examples/agent/${name}.ts`]),
    );
    const { cli, to, args } = await withScripts(scripts, {
      'supply-rows': { DataSourceType: 'SCRIPT', StringConnection: null },
    });
    await succeed(cli, args('supply-rows'));
    expect(await to.query('SELECT name FROM "supply-rows" WHERE bytes > 0')).toContain('appsettings.json');
    await succeed(cli, args('change-query', '--query', `SELECT * FROM (VALUES ('EU'), ('US')) v (company)`));
    expect(await to.query('TABLE query')).toEqual(['EU']);
    await succeed(cli, args('edit-rows', '--table', 'customers'));
    expect(await to.query('TABLE customers')).toEqual(['1|example.com']);
  });
});
