/** The conformance suite, with logins that have exactly the privileges that each connector's notes list. */
import type { Role } from '../../../../src-shared/endpoint.ts';
import type { ServerVendor } from '../../../../test-support/clients.ts';
import { createDatabase } from '../../../../test-support/index.ts';
import { withLogin } from '../../../../test-support/logins.ts';
import { connectors } from '../../registry.ts';
import { standard } from './spellings.ts';
import { type Subject, reference, route } from './suite.ts';

/** The words of a connector's notes that say what a login needs. */
function needsOf(vendor: ServerVendor, role: Role): string {
  const notes = connectors.find(({ id }) => id === vendor)?.notes.join(' ') ?? '';
  return new RegExp(`A ${role} login needs ([^.;]*)`).exec(notes)?.[1] ?? '';
}

function grantsFor(vendor: ServerVendor, role: Role): string {
  const needs = needsOf(vendor, role);
  const privileges = /^[A-Z]+((, | and )[A-Z]+)*/.exec(needs)?.[0].replace(' and', ',');
  if (vendor === 'mysql') return `GRANT ${privileges} ON {database}.* TO {login}`;
  if (role === 'destination') return `GRANT ${privileges} ON SCHEMA public TO {login}`;
  const kinds = ['tables', 'sequences'].filter((kind) => needs.includes(kind));
  return kinds.map((kind) => `ALTER DEFAULT PRIVILEGES GRANT ${privileges} ON ${kind} TO {login};`).join('');
}

function limited(vendor: ServerVendor, role: Role): Subject {
  const create = async () => standard(vendor, await withLogin(await createDatabase(vendor), grantsFor(vendor, role)));
  return { ...reference(vendor), label: `${vendor} with a ${role}'s privileges`, create };
}

const servers = ['postgres', 'mysql'] as const;
for (const from of servers) for (const to of servers) route(limited(from, 'source'), limited(to, 'destination'));
