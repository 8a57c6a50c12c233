import { Box, Checkbox } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { permissionLabels } from '../../../src-shared/permissions.ts';
import { Confirm } from '../../parts/Confirm.tsx';
import { Effects } from '../../parts/Effects.tsx';
import { formatCount } from '../../parts/format.ts';
import { submitOnce } from '../../parts/submit.ts';
import { permissionsNeeded, type PlannedRun, startConfirmed } from './start.ts';

/** Asks whether a run may destroy what its plan lists. */
export function ConfirmEffects({ run, onClose }: { run: PlannedRun; onClose: () => void }): ReactNode {
  const [remember, setRemember] = useState(false);
  const tables = new Set(run.confirmed.flatMap(({ table, needs }) => (needs ? table : [])));
  const options = permissionsNeeded(run).map((permission) => `“${permissionLabels[permission]}”`);
  return (
    <Confirm
      title={`Give up data in ${formatCount(tables.size, 'table')} of the destination?`}
      action="Replace and Transfer"
      size="lg"
      onConfirm={() => submitOnce(JSON.stringify(run), (submission) => startConfirmed(run, remember, submission))}
      onClose={onClose}
    >
      This is all that the run overwrites or removes. It cannot be undone.
      <Box my="sm" mah="40dvh" style={{ overflow: 'auto' }} tabIndex={0}>
        <Effects effects={run.confirmed} />
      </Box>
      <Checkbox
        label="Allow this in later runs too"
        description={`Turns on ${options.join(' and ')}, for this destination only. Stored with the definition, it holds for any of its tables, in remote and scheduled runs as well.`}
        checked={remember}
        onChange={(event) => setRemember(event.currentTarget.checked)}
      />
    </Confirm>
  );
}
