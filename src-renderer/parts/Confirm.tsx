import { Button } from '@mantine/core';
import type { ReactNode } from 'react';
import { Dialog, DialogButtons } from './Dialog.tsx';
import { Problem } from './Problem.tsx';
import { onSingleClick } from './submit.ts';

interface ConfirmProps {
  title: string;
  /** The verb on the red button, such as "Delete". */
  action: string;
  size?: 'lg';
  onConfirm: () => void;
  onClose: () => void;
  /** The work that `onConfirm` starts, where the question stays open until that has succeeded. */
  mutation?: { isPending: boolean; error: unknown };
  /** Offered beside that work's error. */
  wayOn?: ReactNode;
  /** What will be lost. */
  children: ReactNode;
}

/** Asks before something that cannot be undone. Render it while the question stands. */
export function Confirm({
  title,
  action,
  size,
  onConfirm,
  onClose,
  mutation,
  wayOn,
  children,
}: ConfirmProps): ReactNode {
  return (
    <Dialog title={title} size={size} onClose={onClose}>
      <div style={{ overflowWrap: 'anywhere' }}>{children}</div>
      <Problem error={mutation?.error}>{wayOn}</Problem>
      <DialogButtons onCancel={onClose}>
        <Button color="red" loading={mutation?.isPending} onClick={onSingleClick(onConfirm)}>
          {action}
        </Button>
      </DialogButtons>
    </Dialog>
  );
}
