import { Button, Group, Modal, Stack, type ModalProps } from '@mantine/core';
import { useEffect, useId, useState, type ReactNode } from 'react';
import { discarding } from './questions.ts';
import { createState } from './state.ts';

export interface DialogProps extends Pick<ModalProps, 'size' | 'onClose' | 'closeOnEscape'> {
  title: string;
  /** Its entries are lost unless it is submitted. So once it has been used, it ignores Escape, and Close asks first. */
  guarded?: boolean;
  children: ReactNode;
}

/** The open dialogs, the topmost last, each with the element that is to get the focus back. */
const stack = createState<{ open: { id: string; opener: Element | null }[] }>({ open: [] });

/** Gives the function that takes the dialog off again. If it has opened another meanwhile, that one inherits its opener. */
function putOnStack(id: string): () => void {
  const own = { id, opener: document.activeElement };
  stack.change({ open: [...stack.get().open, own] });
  return () => {
    const { open } = stack.get();
    const above = open[open.indexOf(own) + 1];
    if (above) above.opener = own.opener;
    else (own.opener as HTMLElement | null)?.focus();
    stack.change({ open: open.filter((each) => each !== own) });
  };
}

/** Shortcuts of the page behind a dialog must not act. */
export function isDialogOpen(): boolean {
  return stack.get().open.length > 0;
}

/** A dialog that is open for as long as it is rendered, and then gives the focus back. */
export function Dialog({ title, guarded, onClose, closeOnEscape = true, children, ...rest }: DialogProps): ReactNode {
  const id = useId();
  useEffect(() => putOnStack(id), [id]);
  const topmost = stack.use(({ open }) => open.at(-1)?.id === id);
  const [isUsed, setUsed] = useState(false);
  const onUse = guarded ? () => setUsed(true) : undefined;
  return (
    <Modal.Root
      opened
      centered
      radius="md"
      xOffset={20}
      yOffset={20}
      onClose={() => discarding(isUsed && 'What you have entered here is not saved.', onClose)}
      closeOnEscape={closeOnEscape && topmost && !isUsed}
      closeOnClickOutside={false}
      returnFocus={false}
      {...rest}
    >
      <Modal.Overlay backgroundOpacity={0.45} />
      <Modal.Content bd="1px solid var(--line)">
        {/* Mantine's header would be a second banner landmark. */}
        <Modal.Header role="none" pb="xs">
          <Modal.Title style={{ overflowWrap: 'anywhere' }}>{title}</Modal.Title>
          <Modal.CloseButton aria-label="Close" />
        </Modal.Header>
        <Modal.Body onChange={onUse} onClick={onUse} onPaste={onUse}>
          <Stack gap="sm">{children}</Stack>
        </Modal.Body>
      </Modal.Content>
    </Modal.Root>
  );
}

/** A dialog's last row: Cancel, then the children. */
export function DialogButtons({ onCancel, children }: { onCancel: () => void; children: ReactNode }): ReactNode {
  return (
    <Group justify="flex-end" gap="xs" mt={4}>
      <Button variant="default" onClick={onCancel}>
        Cancel
      </Button>
      {children}
    </Group>
  );
}
