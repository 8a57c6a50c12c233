import { Button, Group, Modal, Stack, type ModalProps } from '@mantine/core';
import { useEffect, useId, useState, type ReactNode } from 'react';
import { createState } from './state.ts';

export interface DialogProps extends Pick<ModalProps, 'size' | 'onClose' | 'closeOnEscape'> {
  title: string;
  /** Called for whatever is typed, pasted or clicked in it. */
  onUse?: () => void;
  children: ReactNode;
}

/** The open dialogs, the topmost last. */
const stack = createState<{ ids: string[] }>({ ids: [] });

/** Shortcuts of the page behind a dialog must not act. */
export function isDialogOpen(): boolean {
  return stack.get().ids.length > 0;
}

/** A dialog that is open for as long as it is rendered, and then gives the focus back. */
export function Dialog({ title, onUse, closeOnEscape = true, children, ...rest }: DialogProps): ReactNode {
  const [opener] = useState(document.activeElement);
  useEffect(() => () => (opener as HTMLElement | null)?.focus(), [opener]);
  const id = useId();
  useEffect(() => {
    stack.change({ ids: [...stack.get().ids, id] });
    return () => stack.change({ ids: stack.get().ids.filter((each) => each !== id) });
  }, [id]);
  const topmost = stack.use(({ ids }) => ids.at(-1) === id);
  return (
    <Modal.Root
      opened
      centered
      radius="md"
      xOffset={20}
      yOffset={20}
      closeOnEscape={closeOnEscape && topmost}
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
