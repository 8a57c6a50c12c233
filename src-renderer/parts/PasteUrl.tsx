import { TextInput } from '@mantine/core';
import { IconLink } from '@tabler/icons-react';
import { useState, type ClipboardEvent, type ReactNode } from 'react';
import { asConnectionString } from '../../src-shared/connection-string.ts';
import type { Endpoint, Role } from '../../src-shared/endpoint.ts';
import { DataPortalError } from '../../src-shared/errors.ts';
import { client } from '../api.ts';
import { useConnectors } from './connectors.ts';
import { FormDialog } from './FormDialog.tsx';
import { IconButton } from './IconButton.tsx';
import { notifyProblem } from './notify.ts';
import { plainText } from './text.ts';

interface PasteUrlProps {
  role?: Role;
  /** The id of the form's connector, for which a connection string is read. */
  system?: string;
  onChange: (endpoint: Endpoint) => void;
}

function useFill({ role, system, onChange }: PasteUrlProps): (location: string) => Promise<void> {
  const connectors = useConnectors();
  return async (location) => {
    const endpoint = await client.connectors.parse.mutate({ location, system });
    const connector = connectors.find(({ id }) => id === endpoint.connector);
    if (role && !connector?.roles.includes(role))
      throw new DataPortalError('usage', `${connector?.label} cannot be a ${role}.`);
    onChange(endpoint);
  };
}

/** A paste handler for a form: a connection URL or string pasted into any field but a secret one fills them all. */
export function usePasteUrl(props: PasteUrlProps): (event: ClipboardEvent) => void {
  const fill = useFill(props);
  const schemes = useConnectors().flatMap((connector) => connector.schemes);
  return (event) => {
    const text = event.clipboardData.getData('text').trim();
    const input = event.target as HTMLInputElement;
    // React also passes on the events of a dialog that the form has opened.
    if (!event.currentTarget.contains(input) || input.type === 'password') return;
    const isUrl = schemes.some((scheme) => text.toLowerCase().startsWith(`${scheme}://`));
    if (!isUrl && !asConnectionString(text)) return;
    event.preventDefault();
    fill(text).catch(notifyProblem);
  };
}

function UrlDialog({ onClose, ...props }: PasteUrlProps & { onClose: () => void }): ReactNode {
  const [location, setLocation] = useState('');
  const fill = useFill(props);
  const title = `Fill the ${props.role ?? 'connection'} from a URL`;
  return (
    <FormDialog title={title} size="lg" action="Fill the Form" onSubmit={() => fill(location)} onClose={onClose}>
      <TextInput
        label="Connection URL"
        description="A file's path works too, and so does a connection string (Server=…;Database=…) for the chosen vendor. You can also paste a URL straight into the form."
        placeholder="postgres://user:password@host:5432/database"
        data-autofocus
        {...plainText(location, setLocation)}
      />
    </FormDialog>
  );
}

export function PasteUrlButton(props: PasteUrlProps): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <IconButton icon={IconLink} label="Paste a URL" variant="default" size={32} onClick={() => setOpen(true)} />
      {open && <UrlDialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}
