import { Checkbox, NumberInput, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { ALL_ADDRESSES, LOOPBACK, isLoopback, type ServerChange, type ServerView } from '../../src-shared/server.ts';
import { FieldGrid, wholeRow } from './FieldGrid.tsx';
import { FileField } from './FileField.tsx';
import { SecretField } from './SecretField.tsx';

/** The fields that were edited since the last save, as typed. */
export type Draft = Omit<ServerChange, 'port' | 'hostNames'> & { port?: number | string; hostNames?: string };

export function toChange({ port, hostNames, address, ...rest }: Draft): ServerChange {
  return {
    ...rest,
    address: address?.trim(),
    // An empty field must be refused, not taken for "any free port".
    port: port === '' ? -1 : port === undefined ? undefined : Number(port),
    hostNames: hostNames?.split(/[\s,]+/).filter(Boolean),
  };
}

interface FieldsProps {
  view: ServerView;
  draft: Draft;
  edit: (fields: Draft) => void;
}

export function AddressFields({ view, draft, edit }: FieldsProps): ReactNode {
  const address = draft.address ?? view.address;
  const open = !isLoopback(address);
  const reach = view.secure ? 'Other machines can connect.' : 'Other machines can connect, and nothing is encrypted.';
  return (
    <FieldGrid>
      <NumberInput
        label="Port"
        allowDecimal={false}
        allowNegative={false}
        value={draft.port ?? view.port}
        onChange={(port) => edit({ port })}
      />
      <TextInput label="Address" value={address} onChange={(event) => edit({ address: event.currentTarget.value })} />
      <Checkbox
        style={wholeRow}
        mt={4}
        label="Open to the network"
        description={open ? reach : 'While this is off, only programs on this machine can connect.'}
        checked={open}
        onChange={() => edit({ address: open ? LOOPBACK : ALL_ADDRESSES })}
      />
      {(open || view.hostNames.length > 0) && (
        <TextInput
          style={wholeRow}
          label="Host Names"
          placeholder="data.example.com"
          description="Names by which clients reach it, besides this machine's own. Any other is refused."
          value={draft.hostNames ?? view.hostNames.join(', ')}
          onChange={(event) => edit({ hostNames: event.currentTarget.value })}
        />
      )}
    </FieldGrid>
  );
}

export function KeystoreFields({ view, draft, edit }: FieldsProps): ReactNode {
  const file = draft.keystoreFile ?? view.keystoreFile;
  const sameFile = file === view.keystoreFile;
  return (
    <FieldGrid>
      <FileField
        style={wholeRow}
        label="Keystore File"
        placeholder="JKS, PKCS#12 or PEM. Empty for a self-signed certificate"
        value={file}
        onChange={(keystoreFile) => edit({ keystoreFile })}
      />
      {file !== '' && (
        <>
          <SecretField
            label="Keystore Password"
            stored={sameFile && view.hasKeystorePassword && draft.keystorePassword === undefined}
            value={draft.keystorePassword ?? ''}
            onChange={(keystorePassword) => edit({ keystorePassword })}
          />
          <SecretField
            label="Key Password"
            placeholder="The same"
            stored={sameFile && view.hasKeyPassword && draft.keyPassword === undefined}
            value={draft.keyPassword ?? ''}
            onChange={(keyPassword) => edit({ keyPassword })}
          />
        </>
      )}
    </FieldGrid>
  );
}
