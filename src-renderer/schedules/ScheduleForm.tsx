import { Badge, Button, Checkbox, Group, TextInput } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { formatPlain, parsePlain, type Schedule, type ScheduleView } from '../../src-shared/schedules.ts';
import type { Parameter } from '../../src-shared/transfer.ts';
import { refresh, trpc } from '../api.ts';
import { type ScheduleEdits, scheduleLoss } from '../draft/draft.ts';
import { Form } from '../parts/Form.tsx';
import { notifyDone } from '../parts/notify.ts';
import { Problem } from '../parts/Problem.tsx';
import { SecretField } from '../parts/SecretField.tsx';
import { NextRuns } from './NextRuns.tsx';
import { localZone, TimeZoneField } from './TimeZoneField.tsx';
import { Warnings } from './Warnings.tsx';
import { type When, WhenFields } from './WhenFields.tsx';

export interface ScheduleProps {
  definition: string;
  parameters?: Parameter[];
  /** The form's owner keeps them, so that they outlast a change of tab. It asks before it gives them up. */
  edits?: ScheduleEdits;
  onEdits: (edits?: ScheduleEdits) => void;
}

function fieldsOf(stored: ScheduleView | null): Omit<Schedule, 'when'> & { when: When } {
  const { timeZone = localZone, catchUp = false, paused = false } = stored ?? {};
  const when: When = stored ? (parsePlain(stored.when) ?? stored.when) : { every: 'day', time: '02:00' };
  return { when, timeZone, catchUp, paused, values: {} };
}

export function ScheduleForm(props: ScheduleProps & { stored: ScheduleView | null }): ReactNode {
  const { definition, parameters = [], stored, edits, onEdits } = props;
  const edit = (changes: ScheduleEdits): void => onEdits({ ...edits, ...changes });
  // A field that has not been touched shows what is stored, whoever changes that.
  const { when: choice, timeZone, catchUp, paused, values: typed, webhook } = { ...fieldsOf(stored), ...edits };
  const when = typeof choice === 'string' ? choice : formatPlain(choice);
  const valueOf = (name: string): string =>
    Object.entries({ ...stored?.values, ...typed }).findLast(
      ([each]) => each.toLowerCase() === name.toLowerCase(),
    )?.[1] ?? '';

  const done = async (message: string): Promise<void> => {
    await refresh(trpc.schedules);
    onEdits(undefined);
    notifyDone(message);
  };
  const save = useMutation(
    trpc.schedules.save.mutationOptions({ onSuccess: () => done(`Saved the schedule of “${definition}”.`) }),
  );
  const remove = useMutation(
    trpc.schedules.remove.mutationOptions({ onSuccess: () => done(`Removed the schedule of “${definition}”.`) }),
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
            <WhenFields when={choice} onChange={(next) => edit({ when: next })} />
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
              onClick={() => (stored ? remove.mutate({ definition }) : onEdits(undefined))}
            >
              {stored ? 'Remove Schedule' : 'Cancel'}
            </Button>
            {scheduleLoss(edits) && <Badge color="yellow">Not saved</Badge>}
          </Group>
        </Form>
      </div>
      <NextRuns when={when} timeZone={timeZone} paused={paused} />
    </Group>
  );
}
