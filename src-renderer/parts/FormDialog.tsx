import { Button } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Dialog, DialogButtons, type DialogProps } from './Dialog.tsx';
import { Form } from './Form.tsx';
import { Problem } from './Problem.tsx';

interface FormDialogProps extends DialogProps {
  /** The label of the button that submits. */
  action: string;
  disabled?: boolean;
  /** The dialog stays open, and shows any error, until this has succeeded. */
  onSubmit: () => Promise<unknown>;
  /** A fault that does not come from submitting. */
  error?: unknown;
  onReload?: () => unknown;
}

/** A dialog of fields, with Cancel and one button that submits them. */
export function FormDialog(props: FormDialogProps): ReactNode {
  const { action, disabled, onSubmit, error, onReload, children, ...dialog } = props;
  // The fields may hold secrets, so nothing of them is kept.
  const work = useMutation({ mutationFn: onSubmit, gcTime: 0, onSuccess: () => dialog.onClose() });
  return (
    <Dialog {...dialog}>
      <Form onSubmit={work.mutate}>
        {children}
        <Problem error={work.error ?? error} onReload={onReload} />
        <DialogButtons onCancel={dialog.onClose}>
          <Button type="submit" disabled={disabled} loading={work.isPending}>
            {action}
          </Button>
        </DialogButtons>
      </Form>
    </Dialog>
  );
}
