import { Button, Group, NativeSelect, Stack, Text } from '@mantine/core';
import { IconSettings } from '@tabler/icons-react';
import { useMutation } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import {
  type ConnectorInfo,
  type Endpoint,
  type FieldInfo,
  type Role,
  untriedNotice,
} from '../../src-shared/endpoint.ts';
import { ConnectionField, type ConnectionProps } from '../parts/ConnectionField.tsx';
import { useConnector, useConnectors } from '../parts/connectors.ts';
import { Dialog } from '../parts/Dialog.tsx';
import { FieldGrid, wholeRow } from '../parts/FieldGrid.tsx';
import { PasteUrlButton, usePasteUrl } from '../parts/PasteUrl.tsx';
import { Problem } from '../parts/Problem.tsx';
import { Success } from '../parts/Success.tsx';
import { ChosenConnection } from './ChosenConnection.tsx';
import classes from './ConnectionForm.module.css';
import { ConnectionMenu } from './ConnectionMenu.tsx';

interface ConnectionFormProps extends ConnectionProps {
  /** Connects, and answers with a sentence. */
  test: (endpoint: Endpoint) => Promise<string>;
  /** The ids of connectors that DB Vendor Type does not offer. */
  except?: string[];
  /** The form offers no saved connections. */
  ownLogin?: boolean;
}

/** A field whose example has more characters than this takes the room of two. */
const LONG_VALUE = 22;
/** More advanced fields than this get a third column. */
const MANY_FIELDS = 10;
const wide = { ...wholeRow, gridColumn: 'span 2' };

function fieldsFor(connector: ConnectorInfo | undefined, role?: Role): FieldInfo[] {
  return connector?.fields.filter((field) => !field.hidden && (!role || (field.role ?? role) === role)) ?? [];
}

/** DB Vendor Type and the fields that the chosen connector declares, with Test Connection. */
export function ConnectionForm({ test, except = [], ownLogin, ...props }: ConnectionFormProps): ReactNode {
  const { role, endpoint, onChange } = props;
  const offered = useConnectors().filter(
    ({ id, roles }) => id === endpoint.connector || ((!role || roles.includes(role)) && !except.includes(id)),
  );
  const chosen = useConnector(endpoint.connector);
  const isSaved = endpoint.connection !== undefined;
  const fields = fieldsFor(chosen, role).filter(({ harmless }) => !isSaved || harmless);
  const notice = chosen && role && untriedNotice(chosen, role);
  const folded = fields.filter(({ advanced }) => advanced);
  const columns = folded.length > MANY_FIELDS ? 3 : 2;
  const [unfolded, setUnfolded] = useState(false);
  const inUse = folded.filter((field) => (endpoint.settings[field.name] ?? field.default) !== field.default).length;
  const tried = useMutation({ mutationFn: test });
  const onPaste = usePasteUrl({ role, system: endpoint.connector, onChange });

  const chooseVendor = (connector: string): void => {
    const next = fieldsFor(
      offered.find(({ id }) => id === connector),
      role,
    );
    // A host or a login carries over. One vendor's file or choice means nothing to another.
    const settings = Object.entries(endpoint.settings).filter(([name, value]) =>
      next.some((field) => field.name === name && !field.file && (field.choices?.includes(String(value)) ?? true)),
    );
    onChange({ connector, settings: Object.fromEntries(settings) });
  };
  const input = ({ name, file, placeholder = '' }: FieldInfo): ReactNode => (
    <ConnectionField
      key={name}
      name={name}
      style={file || placeholder.length > LONG_VALUE ? wide : undefined}
      {...props}
    />
  );

  return (
    <Stack gap="xs" flex={1} onPaste={onPaste}>
      <div className={classes.fields}>
        {isSaved ? (
          <ChosenConnection {...props} />
        ) : (
          <NativeSelect
            label="DB Vendor Type"
            data={offered.map(({ id, label }) => ({ value: id, label }))}
            value={endpoint.connector}
            onChange={(event) => chooseVendor(event.currentTarget.value)}
          />
        )}
        {fields.filter(({ advanced }) => !advanced).map(input)}
      </div>
      {notice && (
        <Text role="note" size="xs" fw={500}>
          {notice}
        </Text>
      )}
      <Group gap={6} justify="flex-end">
        {folded.length > 0 && (
          <Button
            variant="subtle"
            color="gray"
            px={6}
            mr="auto"
            leftSection={<IconSettings size={16} />}
            onClick={() => setUnfolded(true)}
          >
            {inUse > 0 ? `Advanced (${inUse})` : 'Advanced'}
          </Button>
        )}
        {role && !ownLogin && <ConnectionMenu {...props} except={except} />}
        <PasteUrlButton role={role} system={endpoint.connector} onChange={onChange} />
        <Button variant="default" px={10} loading={tried.isPending} onClick={() => tried.mutate(endpoint)}>
          Test Connection
        </Button>
      </Group>
      {/* An answer holds only for the fields that were tested. */}
      {tried.variables === endpoint && (tried.data ? <Success>{tried.data}</Success> : <Problem error={tried.error} />)}
      {unfolded && (
        <Dialog title={`${chosen?.label}: advanced settings`} size={columns * 330} onClose={() => setUnfolded(false)}>
          <FieldGrid
            cols={columns}
            spacing="md"
            verticalSpacing="xs"
            mah="calc(100vh - 11rem)"
            style={{ overflowY: 'auto' }}
          >
            {folded.toSorted((a, b) => Number(a.type === 'boolean') - Number(b.type === 'boolean')).map(input)}
          </FieldGrid>
          <Button ml="auto" onClick={() => setUnfolded(false)}>
            Done
          </Button>
        </Dialog>
      )}
    </Stack>
  );
}
