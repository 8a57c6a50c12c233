import { Chip, Group, Input, NativeSelect, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { type Plain, steps, toCron, weekdays } from '../../src-shared/schedules.ts';
import { plainText } from '../parts/text.ts';

/** A plain choice, or a cron pattern. */
export type When = Plain | string;

const kinds = [
  { value: 'minute', label: 'Every few minutes' },
  { value: 'hour', label: 'Every few hours' },
  { value: 'day', label: 'Every day' },
  { value: 'week', label: 'Every week' },
  { value: 'month', label: 'Every month' },
  { value: 'cron', label: 'By a cron pattern' },
];
const monthDays = [...Array.from({ length: 28 }, (_, index) => String(index + 1)), 'last'];

/** Another kind of choice, with as much of the present one as fits. */
function switched(when: When, kind: string): When {
  const time = typeof when === 'object' && 'time' in when ? when.time : '02:00';
  if (kind === 'minute' || kind === 'hour') return { every: kind, count: kind === 'minute' ? 15 : 1 };
  if (kind === 'day') return { every: kind, time };
  if (kind === 'week') return { every: kind, days: [1], time };
  if (kind === 'month') return { every: kind, day: 1, time };
  return typeof when === 'string' ? when : toCron(when);
}

interface Props<Value> {
  when: Value;
  onChange: (when: When) => void;
}

function PlainFields({ when, onChange }: Props<Plain>): ReactNode {
  if ('count' in when)
    return (
      <NativeSelect
        label={when.every === 'minute' ? 'Minutes' : 'Hours'}
        w={80}
        data={steps[when.every].map(String)}
        value={when.count}
        onChange={(event) => onChange({ ...when, count: Number(event.currentTarget.value) })}
      />
    );
  return (
    <>
      {when.every === 'month' && (
        <NativeSelect
          label="On Day"
          w={80}
          data={monthDays}
          value={when.day}
          onChange={({ currentTarget: { value } }) =>
            onChange({ ...when, day: value === 'last' ? value : Number(value) })
          }
        />
      )}
      <TextInput
        type="time"
        label="At"
        w={120}
        required
        withAsterisk={false}
        value={when.time}
        onChange={(event) => onChange({ ...when, time: event.currentTarget.value })}
      />
      {when.every === 'week' && (
        <Input.Wrapper label="On Days" labelElement="div" w="100%" style={{ order: 1 }}>
          <Chip.Group
            multiple
            value={when.days.map(String)}
            onChange={(days) => days.length > 0 && onChange({ ...when, days: days.map(Number).sort() })}
          >
            <Group gap={4}>
              {[1, 2, 3, 4, 5, 6, 0].map((day) => (
                <Chip key={day} size="xs" value={String(day)}>
                  {weekdays[day]?.slice(0, 3)}
                </Chip>
              ))}
            </Group>
          </Chip.Group>
        </Input.Wrapper>
      )}
    </>
  );
}

export function WhenFields({ when, onChange }: Props<When>): ReactNode {
  return (
    <>
      <NativeSelect
        label="Runs"
        w={150}
        data={kinds}
        value={typeof when === 'string' ? 'cron' : when.every}
        onChange={(event) => onChange(switched(when, event.currentTarget.value))}
      />
      {typeof when === 'string' ? (
        <TextInput label="Cron Pattern" w={140} {...plainText(when, onChange)} />
      ) : (
        <PlainFields when={when} onChange={onChange} />
      )}
    </>
  );
}
