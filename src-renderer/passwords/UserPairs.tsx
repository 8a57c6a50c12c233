import { Badge, Button, Checkbox, Group, Text, TextInput, Tooltip } from '@mantine/core';
import { IconPlus, IconTrash, IconUsers } from '@tabler/icons-react';
import { useMutation } from '@tanstack/react-query';
import { Fragment, useId, type ReactNode } from 'react';
import { userEditSchema, type User, type UserEdit } from '../../src-shared/users.ts';
import { validate } from '../../src-shared/validate.ts';
import { client, refresh, trpc } from '../api.ts';
import { Empty } from '../parts/Empty.tsx';
import { formatCount } from '../parts/format.ts';
import { IconButton } from '../parts/IconButton.tsx';
import { Problem } from '../parts/Problem.tsx';
import { SecretField } from '../parts/SecretField.tsx';
import { Section } from '../parts/Section.tsx';
import { submitting } from '../parts/submit.ts';
import { Success } from '../parts/Success.tsx';
import { plainText } from '../parts/text.ts';
import classes from './Passwords.module.css';

interface Pair extends UserEdit {
  key: string;
}

/** The set as it is typed, and the revisions of the stored users from which it started. */
export interface EditedPairs {
  pairs: Pair[];
  revisions: string[];
}

const AD_HOC = 'May also request transfers that are not stored, with explicit parameters.';

function submit({ pairs, revisions }: EditedPairs): Promise<unknown> {
  const filled = pairs.filter(({ name, password, id }) => name || password || id);
  const users = filled.map(({ key, ...user }) => validate(userEditSchema, user, `The user "${user.name}"`));
  return client.users.replaceAll.mutate({ users, revisions });
}

interface UserPairsProps {
  users: User[];
  /** Absent while the set is as stored. */
  edited?: EditedPairs;
  setEdited: (edited?: EditedPairs) => void;
}

/** Every user, edited as one set. */
export function UserPairs({ users, edited, setEdited }: UserPairsProps): ReactNode {
  const formId = useId();
  const { pairs, revisions }: EditedPairs = edited ?? {
    pairs: users.map(({ id, name, adHoc }) => ({ key: id, id, name, adHoc })),
    revisions: users.map(({ revision }) => revision),
  };
  const setPairs = (next: Pair[]): void => setEdited({ pairs: next, revisions });
  const showStored = (): Promise<void> => refresh(trpc.users).then(() => setEdited(undefined));
  const save = useMutation({ mutationFn: () => submit({ pairs, revisions }).then(showStored) });
  const edit = (pair: Pair, changes: Partial<Pair>): void =>
    setPairs(pairs.map((each) => (each === pair ? { ...pair, ...changes } : each)));

  return (
    <Section title="All User Password Pairs" description="SUBMIT replaces the whole set. An untouched password stays.">
      {pairs.length === 0 && (
        <Empty icon={IconUsers} title="No users">
          A remote request for a “Password Required” definition needs one of its users.
        </Empty>
      )}
      <form
        id={formId}
        className={pairs.length > 0 ? classes.pairs : undefined}
        onSubmit={submitting(() => save.mutate())}
      >
        {pairs.length > 0 &&
          ['User Name', 'Password', 'Ad hoc', ''].map((heading) => (
            <Text key={heading} size="xs" fw={550}>
              {heading}
            </Text>
          ))}
        {pairs.map((pair, index) => (
          <Fragment key={pair.key}>
            <TextInput
              aria-label={`User Name ${index + 1}`}
              autoFocus={pair.id === undefined}
              {...plainText(pair.name, (name) => edit(pair, { name }))}
            />
            <SecretField
              aria-label={`Password ${index + 1}`}
              stored={pair.id !== undefined}
              value={pair.password ?? ''}
              onChange={(password) => edit(pair, { password: password || undefined })}
            />
            <Tooltip label={AD_HOC}>
              <Checkbox
                mx="auto"
                aria-label={`Ad hoc ${index + 1}`}
                checked={pair.adHoc ?? false}
                onChange={(event) => edit(pair, { adHoc: event.currentTarget.checked })}
              />
            </Tooltip>
            <IconButton
              icon={IconTrash}
              label={`Remove ${pair.name || 'this row'}`}
              onClick={() => setPairs(pairs.filter((each) => each !== pair))}
            />
          </Fragment>
        ))}
      </form>
      <Problem error={save.error} onReload={() => showStored().then(save.reset)} />
      {save.isSuccess && !edited && <Success>Saved {formatCount(users.length, 'user')}.</Success>}
      <Group gap="xs">
        <Button
          variant="default"
          mr="auto"
          leftSection={<IconPlus size={16} />}
          onClick={() => setPairs([...pairs, { key: crypto.randomUUID(), name: '', adHoc: false }])}
        >
          Add User
        </Button>
        {edited && <Badge color="yellow">Not submitted</Badge>}
        <Button type="submit" form={formId} loading={save.isPending}>
          SUBMIT
        </Button>
      </Group>
    </Section>
  );
}
