import { Button, Checkbox, Group, Select, TextInput } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { formatPlain, parsePlain, type ScheduleView } from '../../src-shared/schedules.ts';
import type { Parameter } from '../../src-shared/transfer.ts';
import { refresh, trpc } from '../api.ts';
import { Form } from '../parts/Form.tsx';
import { notifyDone } from '../parts/notify.ts';
import { Problem } from '../parts/Problem.tsx';
import { SecretField } from '../parts/SecretField.tsx';
import { NextRuns } from './NextRuns.tsx';
import { type When, WhenFields } from './WhenFields.tsx';

interface ScheduleFormProps {
  definition: string;
  parameters: Parameter[];
  stored: ScheduleView | null;
  onRemoved: () => void;
}

const localZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export function ScheduleForm({ definition, parameters, stored, onRemoved }: ScheduleFormProps): ReactNode {
  const [choice, setChoice] = useState<When>(
    stored ? (parsePlain(stored.when) ?? stored.when) : { every: 'day', time: '02:00' },
  );
  const [timeZone, setTimeZone] = useState(stored?.timeZone ?? localZone);
  const [catchUp, setCatchUp] = useState(stored?.catchUp ?? false);
  const [paused, setPaused] = useState(stored?.paused ?? false);
  const [typed, setTyped] = useState<Record<string, string>>({});
  /** Undefined keeps the stored one. */
  const [webhook, setWebhook] = useState<string>();
  const when = typeof choice === 'string' ? choice : formatPlain(choice);
  const valueOf = (name: string): string =>
    Object.entries({ ...stored?.values, ...typed }).findLast(
      ([each]) => each.toLowerCase() === name.toLowerCase(),
    )?.[1] ?? '';

  const done = async (message: string): Promise<void> => {
    await refresh(trpc.schedules);
    setWebhook(undefined);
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
          <Group gap="xs" align="flex-start">
            <WhenFields when={choice} onChange={setChoice} />
            <Select
              label="Time Zone"
              flex={1}
              miw={130}
              searchable
              data={[...new Set([timeZone, localZone, 'UTC', ...Intl.supportedValuesOf('timeZone')])]}
              limit={50}
              value={timeZone}
              onChange={(zone) => setTimeZone(zone ?? timeZone)}
            />
          </Group>
          <Group gap="xs" grow preventGrowOverflow={false}>
            <SecretField
              label="Webhook for Failures"
              miw={200}
              placeholder="https://… (optional)"
              value={webhook ?? ''}
              stored={webhook === undefined && stored?.webhookHost !== undefined}
              onChange={(text) => setWebhook(text || undefined)}
              onForget={() => setWebhook('')}
            />
            {parameters.map(({ name, default: placeholder }) => (
              <TextInput
                key={name}
                label={name}
                miw={120}
                placeholder={placeholder}
                value={valueOf(name)}
                onChange={(event) => setTyped({ ...typed, [name]: event.currentTarget.value })}
              />
            ))}
          </Group>
          <Group gap="md">
            <Checkbox
              label="Make up for a time missed while DataPortal was off"
              checked={catchUp}
              onChange={(event) => setCatchUp(event.currentTarget.checked)}
            />
            <Checkbox label="Paused" checked={paused} onChange={(event) => setPaused(event.currentTarget.checked)} />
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
          </Group>
        </Form>
      </div>
      <NextRuns when={when} timeZone={timeZone} />
    </Group>
  );
}
