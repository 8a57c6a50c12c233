import { Button, Checkbox, TextInput } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { type Credentials, leftOnServer, type WorkspaceView } from '../../../src-shared/shares.ts';
import { client } from '../../api.ts';
import { Confirm } from '../../parts/Confirm.tsx';
import { Dialog } from '../../parts/Dialog.tsx';
import { formatCount } from '../../parts/format.ts';
import { FormDialog } from '../../parts/FormDialog.tsx';
import { notifyDone } from '../../parts/notify.ts';
import { confirm } from '../../parts/questions.ts';
import { onSingleClick, submitOnce } from '../../parts/submit.ts';
import { plainText } from '../../parts/text.ts';
import { refreshShares } from './changes.ts';
import { Secret } from './Secret.tsx';

export function askCleanUp(name: string): void {
  confirm({
    title: 'Clean up the workspace?',
    action: 'Clean Up',
    loss: `The tables that “${name}” has loaded are removed, and their watermarks are reset. The next run loads them afresh.`,
    async onConfirm() {
      const dropped = await client.shares.cleanUp.mutate({ name });
      notifyDone(`Removed ${formatCount(dropped.length, 'table')} from the workspace.`);
    },
  });
}

interface CopyProps {
  name: string;
  onCopied: (copy: string) => void;
  onClose: () => void;
}

export function Copy({ name, onClose, onCopied }: CopyProps): ReactNode {
  const [copy, setCopy] = useState(`${name} 2`);
  const submit = (): Promise<void> =>
    client.shares.copy
      .mutate({ name, copy })
      .then(refreshShares)
      .then(() => onCopied(copy.trim()));
  return (
    <FormDialog title="Copy Configuration" action="Copy" onSubmit={submit} onClose={onClose}>
      <TextInput
        label="Name of the Copy"
        description="It has the same source, workspace and credentials, and its own tables and schedule."
        data-autofocus
        {...plainText(copy, setCopy)}
      />
    </FormDialog>
  );
}

export function askReset(workspace: string, onReset: (credentials: Credentials) => void): void {
  confirm({
    title: "Reset the reader's credentials?",
    action: 'Reset',
    loss: `The old ones stop working at once, and open connections are ended. That holds for every configuration of “${workspace}”.`,
    onConfirm: () =>
      submitOnce(`reset ${workspace}`, (once) => client.shares.reset.mutate({ workspace }, once)).then(onReset),
  });
}

export function NewCredentials({ onClose, ...credentials }: Credentials & { onClose: () => void }): ReactNode {
  return (
    <Dialog title="The reader's new credentials" size="lg" closeOnEscape={false} onClose={onClose}>
      <Secret {...credentials} />
      <Button ml="auto" onClick={onSingleClick(onClose)}>
        Done
      </Button>
    </Dialog>
  );
}

interface DeleteProps {
  /** Without it, a workspace that has no configuration left is removed. */
  name?: string;
  workspace: WorkspaceView;
  onClose: () => void;
}

export function Delete({ name, workspace, onClose }: DeleteProps): ReactNode {
  const [whole, setWhole] = useState(false);
  const share = whole ? undefined : name;
  const remove = (forget: boolean): Promise<void> =>
    (share === undefined
      ? client.shares.removeWorkspace.mutate({ workspace: workspace.name, forget })
      : client.shares.delete.mutate({ name: share, forget })
    ).then(refreshShares);
  const left = leftOnServer(workspace, share);
  const offerToForget = (): void => {
    onClose();
    const title = `Delete “${share ?? workspace.name}” without its server?`;
    confirm({ title, action: 'Delete Here Only', loss: left, onConfirm: () => remove(true) });
  };
  return (
    <Confirm
      title={`Delete “${name ?? workspace.name}”?`}
      action="Delete"
      onClose={onClose}
      onConfirm={() => remove(false)}
      wayOn={
        left && (
          <Button size="xs" variant="default" onClick={offerToForget}>
            Delete Without the Server…
          </Button>
        )
      }
    >
      {name === undefined
        ? "The workspace and its reader's login are removed."
        : 'Its schedule and its tables in the workspace go with it. The source stays as it is.'}
      {workspace.shares.length === 1 && (
        <Checkbox
          mt="sm"
          label={`Also remove the workspace “${workspace.name}” and its reader's login`}
          checked={whole}
          onChange={() => setWhole(!whole)}
        />
      )}
    </Confirm>
  );
}
