import { Checkbox, NumberInput, type NumberInputProps } from '@mantine/core';
import type { ReactNode } from 'react';
import { permissionLabels } from '../../../src-shared/permissions.ts';
import type { PanelProps } from '../../draft/draft.ts';
import { useConnector } from '../../parts/connectors.ts';
import { FieldGrid } from '../../parts/FieldGrid.tsx';
import { optionLabels } from '../../parts/remedies.ts';

const switches = [
  {
    option: 'verify',
    label: optionLabels.verify,
    description: 'Compares the new rows with the source by content before they go live.',
  },
  {
    option: 'tablesOnly',
    label: 'Tables only',
    description: 'Carries no views, routines, triggers or other such objects, and translates no SQL.',
  },
  {
    option: 'withCode',
    label: optionLabels.withCode,
    description: "Takes their views, routines and triggers too. These run with the rights of the destination's login.",
  },
  {
    option: 'fireTriggers',
    label: optionLabels.fireTriggers,
    description: 'Lets them fire for rows that are loaded into existing tables, and keeps what they write.',
  },
  {
    option: 'restructure',
    label: optionLabels.restructure,
    description: "Adds and widens an existing table's columns when they do not match, instead of failing.",
  },
  {
    option: 'replaceExisting',
    label: `${permissionLabels.replaceExisting} without asking`,
    description: 'Once stored, runs may overwrite tables in their way that this transfer did not write.',
  },
  {
    option: 'removeOthers',
    label: permissionLabels.removeOthers,
    description:
      'Also removes every other table from the schemas that this transfer writes. Once stored, without asking.',
  },
  {
    option: 'dropColumns',
    label: `${permissionLabels.dropColumns} without asking`,
    description: 'Once stored, runs may lose the values of columns that someone added to the copy.',
  },
  {
    option: 'allowEmpty',
    label: `${permissionLabels.allowEmpty} without asking`,
    description: 'Once stored, a source whose tables are all empty may empty the copy.',
  },
] as const;

const limits = ['lockTimeoutSeconds', 'proofTimeoutSeconds', 'streams', 'maxBytesPerSecond'] as const;

export function hasOptions({ transfer }: PanelProps): boolean {
  return switches.some(({ option }) => transfer[option]) || limits.some((limit) => transfer[limit]);
}

export function OptionsPanel({ transfer, edit }: PanelProps): ReactNode {
  const isImplied = (option: string): boolean => option === 'replaceExisting' && Boolean(transfer.removeOthers);
  const verifiesByDefault = useConnector(transfer.to.connector)?.untried?.roles.includes('destination') ?? false;
  const usual = (option: string): boolean => option === 'verify' && verifiesByDefault;
  const limit = (option: (typeof limits)[number], max: number): NumberInputProps => ({
    min: 1,
    max,
    allowNegative: false,
    value: transfer[option] ?? '',
    onValueChange: ({ floatValue }) => edit({ [option]: floatValue }),
  });
  return (
    <FieldGrid p="sm" spacing="lg" verticalSpacing="sm" maw={900}>
      {switches.map(({ option, ...text }) => (
        <Checkbox
          key={option}
          {...text}
          checked={isImplied(option) || (transfer[option] ?? usual(option))}
          disabled={isImplied(option)}
          onChange={({ currentTarget: { checked } }) =>
            edit({ [option]: checked === usual(option) ? undefined : checked })
          }
        />
      ))}
      <NumberInput
        label={optionLabels.lockTimeoutSeconds}
        description="How long the swap waits for readers to let go of a table."
        placeholder="15"
        {...limit('lockTimeoutSeconds', 3600)}
      />
      <NumberInput
        label="Proof Timeout (seconds)"
        description="How long proving one translated view, check, formula or index may take."
        placeholder="30"
        {...limit('proofTimeoutSeconds', 3600)}
      />
      <NumberInput
        label="Streams"
        description="The most connections that read, and that load, at once."
        placeholder="Automatic"
        allowDecimal={false}
        {...limit('streams', 8)}
      />
      <NumberInput
        label="Rate Limit (MB a second)"
        description="Slows the reading, to spare a busy source or its link."
        placeholder="None"
        min={0.01}
        allowNegative={false}
        value={transfer.maxBytesPerSecond === undefined ? '' : transfer.maxBytesPerSecond / 1e6}
        onValueChange={({ floatValue }) => edit({ maxBytesPerSecond: floatValue && Math.round(floatValue * 1e6) })}
      />
    </FieldGrid>
  );
}
