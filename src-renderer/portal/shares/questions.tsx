import { Button, Checkbox, TextInput } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { leftOnServer, type WorkspaceView } from '../../../src-shared/shares.ts';
import { client, trpc } from '../../api.ts';
import { Confirm } from '../../parts/Confirm.tsx';
import { Dialog, DialogButtons } from '../../parts/Dialog.tsx';
import { Form } from '../../parts/Form.tsx';
import { formatCount } from '../../parts/format.ts';
import { notifyDone } from '../../parts/notify.ts';
import { Problem } from '../../parts/Problem.tsx';
import { onSingleClick, submitOnce } from '../../parts/submit.ts';
import { optionalText } from '../../parts/text.ts';
import { refreshShares } from './changes.ts';
import { Secret } from './Secret.tsx';

interface QuestionProps {
  name: string;
  workspace: WorkspaceView;
  onClose: () => void;
}

export function CleanUp({ name, onClose }: QuestionProps): ReactNode {
  const onSuccess = (dropped: string[]): void => {
    notifyDone(`Removed ${formatCount(dropped.length, 'table')} from the workspace.`);
    onClose();
  };
  const cleaning = useMutation(trpc.shares.cleanUp.mutationOptions({ onSuccess }));
  return (
    <Confirm
      title="Clean up the workspace?"
      action="Clean Up"
      mutation={cleaning}
      onClose={onClose}
      onConfirm={() => cleaning.mutate({ name })}
    >
      The tables that “{name}” has loaded are removed, and their watermarks are reset. The next run loads them afresh.
    </Confirm>
  );
}

export function Copy({ name, onClose, onCopied }: QuestionProps & { onCopied: (copy: string) => void }): ReactNode {
  const [copy, setCopy] = useState(`${name} 2`);
  const copying = useMutation(
    trpc.shares.copy.mutationOptions({ onSuccess: () => refreshShares().then(() => onCopied(copy.trim())) }),
  );
  return (
    <Dialog title="Copy Configuration" onClose={onClose}>
      <Form onSubmit={() => copying.mutate({ name, copy })}>
        <TextInput
          label="Name of the Copy"
          description="It has the same source, workspace and credentials, and its own tables and schedule."
          data-autofocus
          {...optionalText(copy, (next = '') => setCopy(next))}
        />
        <Problem error={copying.error} />
        <DialogButtons onCancel={onClose}>
          <Button type="submit" loading={copying.isPending}>
            Copy
          </Button>
        </DialogButtons>
      </Form>
    </Dialog>
  );
}

export function Reset({ workspace, onClose }: QuestionProps): ReactNode {
  const reset = useMutation({
    gcTime: 0,
    mutationFn: (input: { workspace: string }) =>
      submitOnce(`reset ${input.workspace}`, (submission) => client.shares.reset.mutate(input, submission)),
  });
  if (reset.data)
    return (
      <Dialog title="The reader's new credentials" size="lg" closeOnEscape={false} onClose={onClose}>
        <Secret {...reset.data} />
        <Button ml="auto" onClick={onSingleClick(onClose)}>
          Done
        </Button>
      </Dialog>
    );
  return (
    <Confirm
      title="Reset the reader's credentials?"
      action="Reset"
      mutation={reset}
      onClose={onClose}
      onConfirm={() => reset.mutate({ workspace: workspace.name })}
    >
      The old ones stop working at once, and open connections are ended. That holds for every configuration of “
      {workspace.name}”.
    </Confirm>
  );
}

/** Without `name`, it removes a workspace that has no configuration left. */
export function Delete({ name, workspace, onClose }: Omit<QuestionProps, 'name'> & { name?: string }): ReactNode {
  const [whole, setWhole] = useState(false);
  const [forgetting, setForgetting] = useState(false);
  const share = whole ? undefined : name;
  const deletion = useMutation({
    mutationFn: (forget: boolean) =>
      share === undefined
        ? client.shares.removeWorkspace.mutate({ workspace: workspace.name, forget })
        : client.shares.delete.mutate({ name: share, forget }),
    onSuccess: () => refreshShares().then(onClose),
  });
  const left = leftOnServer(workspace, share);
  if (forgetting)
    return (
      <Confirm
        title={`Delete “${share ?? workspace.name}” without its server?`}
        action="Delete Here Only"
        mutation={deletion}
        onClose={onClose}
        onConfirm={() => deletion.mutate(true)}
      >
        {left}
      </Confirm>
    );
  const offerToForget = (): void => {
    deletion.reset();
    setForgetting(true);
  };
  return (
    <Confirm
      title={`Delete “${name ?? workspace.name}”?`}
      action="Delete"
      mutation={deletion}
      onClose={onClose}
      onConfirm={() => deletion.mutate(false)}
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
