import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format } from 'oxfmt';
import { expect, test } from 'vitest';
import type { ConnectorInfo } from '../../src-shared/endpoint.ts';
import { addFeatureSources } from '../shells/sources.ts';
import { describeConnector } from './endpoints.ts';
import { connectors } from './registry.ts';

addFeatureSources();

const page = fileURLToPath(new URL('../../docs/connectors.md', import.meta.url));

const code = (items: string[]) => items.map((item) => `\`${item}\``).join(', ');
const prose = (text: string) => text.replace(/[\\|<*]/g, '\\$&');

function table(all: ConnectorInfo[]): string {
  const rows = all.map(({ label, id, schemes, extensions, roles, testedAgainst }) => {
    const location = code([...schemes.slice(0, 1).map((scheme) => `${scheme}://`), ...extensions]);
    return `| ${[label, code([id]), location, roles.join(', '), prose(testedAgainst)].join(' | ')} |`;
  });
  return ['| system | id | URL or file | roles | tested against |', '|-|-|-|-|-|', ...rows].join('\n');
}

function section({ label, aliases, fields, notes }: ConnectorInfo): string {
  const names = fields.filter(({ hidden }) => !hidden).map(({ name }) => name);
  const others = aliases.length > 0 ? ` Other names: ${code(aliases)}.` : '';
  return `### ${label}\n\n${notes.map((note) => `- ${prose(note)}`).join('\n')}\n\nFields: ${code(names)}.${others}`;
}

test('docs/connectors.md has what the connectors declare (-u rewrites it)', async () => {
  const all = connectors.map(describeConnector);
  const parts: Record<string, string> = { table: table(all), notes: all.map(section).join('\n\n') };
  const text = readFileSync(page, 'utf8').replace(
    /(<!-- generated: (\w+) -->)[^]*?(<!-- end -->)/g,
    (_, start: string, name: string, end: string) => `${start}\n\n${parts[name]}\n\n${end}`,
  );
  expect(text).toContain(parts.table);
  await expect((await format(page, text)).code).toMatchFileSnapshot(page);
});
