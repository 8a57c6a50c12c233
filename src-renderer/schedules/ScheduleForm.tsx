import { Badge, Button, Checkbox, Group, TextInput } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { formatPlain, parsePlain, type Schedule, type ScheduleView } from '../../src-shared/schedules.ts';
import type { Parameter } from '../../src-shared/transfer.ts';
import { refresh, trpc } from '../api.ts';
import { Form } from '../parts/Form.tsx';
import { notifyDone } from '../parts/notify.ts';
import { Problem } from '../parts/Problem.tsx';
import { SecretField } from '../parts/SecretField.tsx';
import { NextRuns } from './NextRuns.tsx';
import { localZone, TimeZoneField } from './TimeZoneField.tsx';
import { Warnings } from './Warnings.tsx';
import { type When, WhenFields } from './WhenFields.tsx';

interface ScheduleFormProps {
  definition: string;
  parameters: Parameter[];
  stored: ScheduleView | null;
  onRemoved: () => void;
}

interface Fields extends Pick<Schedule, 'timeZone' | 'catchUp' | 'paused' | 'values' | 'webhook'> {
  choice: When;
}

function fieldsOf(stored: ScheduleView | null): Fields {
  const { timeZone = localZone, catchUp = false, paused = false } = stored ?? {};
  const choice: When = stored ? (parsePlain(stored.when) ?? stored.when) : { every: 'day', time: '02:00' };
  return { choice, timeZone, catchUp, paused, values: {} };
}

export function ScheduleForm({ definition, parameters, stored, onRemoved }: ScheduleFormProps): ReactNode {
  // A field that has not been touched shows what is stored, whoever changes that.
  const [edits, setEdits] = useState<Partial<Fields>>({});
  const edit = (changes: Partial<Fields>): void => setEdits({ ...edits, ...changes });
  const { choice, timeZone, catchUp, paused, values: typed, webhook } = { ...fieldsOf(stored), ...edits };
  const when = typeof choice === 'string' ? choice : formatPlain(choice);
  const valueOf = (name: string): string =>
    Object.entries({ ...stored?.values, ...typed }).findLast(
      ([each]) => each.toLowerCase() === name.toLowerCase(),
    )?.[1] ?? '';

  const done = async (message: string): Promise<void> => {
    await refresh(trpc.schedules);
    setEdits({});
    notifyDone(message);
  };
  const save = useMutation(
    trpc.schedules.save.mutationOptions({ onSuccess: () => done(`Saved the schedule of “${definition}”.`) }),
  );
  const remove = useMutation(
    trpc.schedules.remove.mutationOptions({
      onSuccess: () => done(`Removed the schedule of “${definition}”.`).then(onRemoved),
    }),
  );
  const submit = (): void => {
    const given = parameters.filter((each) => each.default === undefined || valueOf(each.name) !== '');
    const values = Object.fromEntries(given.map(({ name }) => [name, valueOf(name)]));
    save.mutate({ definition, schedule: { when, timeZone, catchUp, paused, values, webhook } });
  };

  return (
    <Group p="sm" gap="lg" align="flex-start" wrap="nowrap" maw={900}>
      <div style={{ flex: 1, minWidth: 0 }}>
        <Form onSubmit={submit}>
          {stored && <Warnings schedule={stored} />}
          <Group gap="xs" align="flex-start">
            <WhenFields when={choice} onChange={(next) => edit({ choice: next })} />
            <TimeZoneField value={timeZone} onChange={(zone) => edit({ timeZone: zone })} />
          </Group>
          <Group gap="xs" grow preventGrowOverflow={false}>
            <SecretField
              label="Webhook for Failures"
              miw={200}
              placeholder="https://… (optional)"
              value={webhook ?? ''}
              stored={webhook === undefined && stored?.webhookHost !== undefined}
              onChange={(text) => edit({ webhook: text || undefined })}
              onForget={() => edit({ webhook: '' })}
            />
            {parameters.map(({ name, default: placeholder }) => (
              <TextInput
                key={name}
                label={name}
                miw={120}
                placeholder={placeholder}
                value={valueOf(name)}
                onChange={(event) => edit({ values: { ...typed, [name]: event.currentTarget.value } })}
              />
            ))}
          </Group>
          <Group gap="md">
            <Checkbox
              label="Make up for a time missed while DataPortal was off"
              checked={catchUp}
              onChange={(event) => edit({ catchUp: event.currentTarget.checked })}
            />
            <Checkbox
              label="Paused"
              checked={paused}
              onChange={(event) => edit({ paused: event.currentTarget.checked })}
            />
          </Group>
          <Problem error={save.error ?? remove.error} />
          <Group gap="xs">
            <Button type="submit" variant="light" loading={save.isPending}>
              Save Schedule
            </Button>
            <Button
              variant="default"
              loading={remove.isPending}
              onClick={() => (stored ? remove.mutate({ definition }) : onRemoved())}
            >
              {stored ? 'Remove Schedule' : 'Cancel'}
            </Button>
            {Object.keys(edits).length > 0 && <Badge color="yellow">Not saved</Badge>}
          </Group>
        </Form>
      </div>
      <NextRuns when={when} timeZone={timeZone} paused={paused} />
    </Group>
  );
}
