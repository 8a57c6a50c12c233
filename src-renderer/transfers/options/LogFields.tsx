import { Checkbox, NumberInput } from '@mantine/core';
import type { ReactNode } from 'react';
import type { PanelProps } from '../../draft/draft.ts';
import { FieldGrid } from '../../parts/FieldGrid.tsx';
import { WITHOUT_LOG } from '../../parts/modes.ts';
import { optionLabels } from '../../parts/remedies.ts';

/** How a sync finds what changed. */
export function LogFields({ transfer: { fromLog, follow, maxLogGigabytes }, edit }: PanelProps): ReactNode {
  return (
    <FieldGrid cols={3}>
      <Checkbox
        label={optionLabels.fromLog}
        description="PostgreSQL, MySQL and MariaDB. A run then costs only what changed."
        checked={Boolean(fromLog)}
        onChange={({ currentTarget: { checked } }) => edit(checked ? { fromLog: true } : WITHOUT_LOG)}
      />
      <Checkbox
        label={optionLabels.follow}
        description="A run goes on until it is stopped. Once stored, it runs whenever DataPortal does."
        disabled={!fromLog}
        checked={Boolean(follow)}
        onChange={({ currentTarget: { checked } }) => edit({ follow: checked || undefined })}
      />
      <NumberInput
        label="Most Log to Keep (GB)"
        description="Past this, PostgreSQL's replication slot is given up."
        placeholder="10"
        allowNegative={false}
        disabled={!fromLog}
        value={maxLogGigabytes ?? ''}
        onValueChange={({ floatValue }) => edit({ maxLogGigabytes: floatValue || undefined })}
      />
    </FieldGrid>
  );
}
