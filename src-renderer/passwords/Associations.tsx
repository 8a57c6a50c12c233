import { Badge, Button, Group, Radio, Stack, Text } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { useEffect, useState, type ReactNode } from 'react';
import { differ } from '../../src-shared/objects.ts';
import type { Association, User } from '../../src-shared/users.ts';
import { refresh, trpc } from '../api.ts';
import { formatCount } from '../parts/format.ts';
import { Panes } from '../parts/Panes.tsx';
import { Problem } from '../parts/Problem.tsx';
import { discarding } from '../parts/questions.ts';
import { Section } from '../parts/Section.tsx';
import { Success } from '../parts/Success.tsx';
import { PickList } from './PickList.tsx';

const modes = {
  'users-of-definition': {
    label: 'Highlight the users of one selected definition',
    help: 'Select a definition, then click users to give or take away access.',
  },
  'definitions-of-user': {
    label: 'Highlight the definitions of one selected user',
    help: 'Select a user, then click definitions to give or take away access.',
  },
  grant: {
    label: 'Apply the selected users to the selected definitions',
    help: 'Each selected user gains each selected definition. Other access stays.',
  },
};
type Mode = keyof typeof modes;

interface Picked {
  /** Their ids, so that a user who is renamed stays picked. */
  users?: string[];
  definitions?: string[];
  /** The access that was stored when its list was first touched. */
  before?: string[];
}

function describe(change: Association, user?: User): string {
  if ('definition' in change) return `“${change.definition}” now has ${formatCount(change.users.length, 'user')}.`;
  const definitions = formatCount(change.definitions.length, 'definition');
  if ('user' in change) return `“${user?.name ?? ''}” may now run ${definitions}.`;
  return `${formatCount(change.users.length, 'user')} ${change.mode === 'grant' ? 'gained' : 'lost'} access to ${definitions}.`;
}

export const UNSUBMITTED_TICKS = 'The ticks that say who may run which definition are not submitted.';

interface AssociationsProps {
  users: User[];
  definitions: string[];
  /** Hears whether there are ticks that SUBMIT has not stored yet. */
  onUnsubmitted: (isUnsubmitted: boolean) => void;
}

/** Who may run which definition. */
export function Associations({ users, definitions, onUnsubmitted }: AssociationsProps): ReactNode {
  const [mode, setMode] = useState<Mode>('users-of-definition');
  const [picked, setPicked] = useState<Picked>({});
  const showStored = async (): Promise<void> => {
    await refresh(trpc.users, trpc.definitions.list);
    if (mode === 'users-of-definition') setPicked((now) => ({ definitions: now.definitions }));
    if (mode === 'definitions-of-user') setPicked((now) => ({ users: now.users }));
  };
  const save = useMutation(trpc.users.associate.mutationOptions({ onSuccess: showStored }));
  const pick = (next: Picked): void => {
    save.reset();
    setPicked(next);
  };

  const ids = new Set(users.map(({ id }) => id));
  const usersOf = new Map(definitions.map((name): [string, string[]] => [name, []]));
  for (const user of users) for (const name of user.definitions) usersOf.get(name)?.push(user.id);
  const pickedUsers = picked.users?.filter((id) => ids.has(id));
  const pickedDefinitions = picked.definitions?.filter((name) => usersOf.has(name));
  const definition = mode === 'users-of-definition' ? pickedDefinitions?.[0] : undefined;
  const user = mode === 'definitions-of-user' ? users.find(({ id }) => id === pickedUsers?.[0]) : undefined;
  const stored = definition === undefined ? user?.definitions : usersOf.get(definition);
  const before = picked.before?.filter((key) => ids.has(key) || usersOf.has(key)) ?? stored;
  const kept = { ...picked, before };
  // Until the other list is touched, it shows the access that is stored.
  const lit = { users: pickedUsers ?? stored ?? [], definitions: pickedDefinitions ?? stored ?? [] };

  let change: Association | undefined;
  if (before && definition !== undefined)
    change = { mode: 'users-of-definition', definition, users: lit.users, before };
  else if (before && user)
    change = { mode: 'definitions-of-user', user: user.id, definitions: lit.definitions, before };
  else if (mode === 'grant' && lit.users.length > 0 && lit.definitions.length > 0) change = { mode, ...lit };

  const ticked = definition === undefined ? lit.definitions : lit.users;
  const isUnsubmitted =
    change !== undefined && (mode === 'grant' ? !save.isSuccess : differ(ticked.toSorted(), before?.toSorted()));
  useEffect(() => onUnsubmitted(isUnsubmitted), [isUnsubmitted, onUnsubmitted]);
  const startOver = (action: () => void): void => discarding(isUnsubmitted && UNSUBMITTED_TICKS, action);
  // Picking another single user or definition shows its stored access in the other list.
  const pickIn = (isSingle: boolean, next: Picked): void =>
    isSingle ? startOver(() => pick(next)) : pick({ ...kept, ...next });

  return (
    <Section
      title="Associate User Password Pairs and Transfer Definitions"
      description="Who may start a “Password Required” definition remotely."
    >
      <Radio.Group
        label="Submit Mode"
        value={mode}
        onChange={(next) =>
          startOver(() => {
            setMode(next);
            pick({});
          })
        }
      >
        <Stack gap={6} mt={4}>
          {Object.entries(modes).map(([value, { label }]) => (
            <Radio key={value} value={value} label={label} />
          ))}
        </Stack>
      </Radio.Group>
      <Panes flex="1 1 0" mih={0}>
        <PickList
          label="Users"
          empty="Add users, and submit them."
          items={users.map((each) => ({
            key: each.id,
            name: each.name,
            detail: formatCount(each.definitions.length, 'definition'),
          }))}
          single={mode === 'definitions-of-user'}
          picked={lit.users}
          onChange={(next) => pickIn(mode === 'definitions-of-user', { users: next })}
        />
        <PickList
          label="Transfer Definitions"
          empty="Store a definition first."
          items={[...usersOf].map(([name, own]) => ({ key: name, name, detail: formatCount(own.length, 'user') }))}
          single={mode === 'users-of-definition'}
          picked={lit.definitions}
          onChange={(next) => pickIn(mode === 'users-of-definition', { definitions: next })}
        />
      </Panes>
      <Problem error={save.error} onReload={() => showStored().then(save.reset)} />
      {save.isSuccess ? (
        <Success>{describe(save.variables, user)}</Success>
      ) : (
        <Text c="dimmed">{modes[mode].help}</Text>
      )}
      <Group gap="xs" justify="flex-end">
        {isUnsubmitted && <Badge color="yellow">Not submitted</Badge>}
        {mode === 'grant' && (
          <Button variant="default" disabled={!change} onClick={() => save.mutate({ mode: 'revoke', ...lit })}>
            Take Access Away
          </Button>
        )}
        <Button disabled={!change} loading={save.isPending} onClick={() => change && save.mutate(change)}>
          SUBMIT
        </Button>
      </Group>
    </Section>
  );
}
