import { Button, Group, Input, SegmentedControl, Stack } from '@mantine/core';
import { skipToken, useQuery } from '@tanstack/react-query';
import { useId, useState, type ReactNode } from 'react';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { client, once } from '../../api.ts';
import { ChosenConnection } from '../../connections/ChosenConnection.tsx';
import { ConnectionMenu } from '../../connections/ConnectionMenu.tsx';
import { draft } from '../../draft/draft.ts';
import { ConnectionField, type ConnectionProps } from '../../parts/ConnectionField.tsx';
import { FieldGrid, wholeRow } from '../../parts/FieldGrid.tsx';
import { formatCount } from '../../parts/format.ts';
import { NameSelect } from '../../parts/NameSelect.tsx';
import { PasteUrlButton, usePasteUrl } from '../../parts/PasteUrl.tsx';
import { Problem } from '../../parts/Problem.tsx';
import { Success } from '../../parts/Success.tsx';
import { listTables } from '../tables/listing.ts';

const protocols = [
  { value: 'http', label: 'HTTP' },
  { value: 'https', label: 'HTTPS/SSL' },
];

const addressOf = ({ settings: { protocol = 'http', host, keystoreFile } }: Endpoint): string =>
  JSON.stringify([protocol, host, keystoreFile]);

/** Asks what a Portal publishes. A press of Connect also lists the chosen DataSource's tables, once it has its login. */
async function browse(from: Endpoint, pressed: boolean): Promise<{ name: string; needsPassword: boolean }[]> {
  const published = await client.portal.connect.mutate({ from, loadedFrom: draft.get().stored?.name });
  const chosen = published.find(({ name }) => name === from.settings.dataSource);
  const ready = chosen && (!chosen.needsPassword || (from.settings.password ?? from.connection) !== undefined);
  if (pressed && ready && draft.get().transfer.from === from) listTables(from);
  return published;
}

/** A Portal's address, the DataSources that Connect finds there, and the login of one that needs it. */
export function PortalSource(props: ConnectionProps): ReactNode {
  const { endpoint, onChange, role } = props;
  const protocolLabel = useId();
  // A source that was loaded whole is asked at once; one that is typed waits for Connect.
  const [asked, setAsked] = useState(() =>
    draft.get().listed === endpoint ? { endpoint, at: Date.now(), pressed: false } : undefined,
  );
  const current = asked && addressOf(asked.endpoint) === addressOf(endpoint) ? asked : undefined;
  const published = useQuery({
    queryKey: ['published', current],
    queryFn: current ? () => browse(current.endpoint, current.pressed) : skipToken,
    ...once,
  });
  const connect = (to: Endpoint): void => setAsked({ endpoint: to, at: Date.now(), pressed: true });
  const paste = (pasted: Endpoint): void => {
    onChange(pasted);
    connect(pasted);
  };
  const onPaste = usePasteUrl({ role, onChange: paste });

  const { protocol = 'http', dataSource = '', user } = endpoint.settings as Record<string, string | undefined>;
  const isSaved = endpoint.connection !== undefined;
  const names = published.data?.map(({ name }) => name) ?? [];
  const needsLogin = (name: string): boolean | undefined =>
    published.data?.find((each) => each.name === name)?.needsPassword;
  const chooseProtocol = (next: string): void => {
    const { keystoreFile, keystorePassword, ...others } = endpoint.settings;
    onChange({ ...endpoint, settings: { ...others, protocol: next } });
  };
  const chooseDataSource = (name: string): void => {
    const { user, password, ...others } = endpoint.settings;
    const chosen = {
      ...endpoint,
      settings: { ...(isSaved || needsLogin(name) ? endpoint.settings : others), dataSource: name },
    };
    onChange(chosen);
    if (isSaved || !needsLogin(name)) listTables(chosen);
  };
  const prompt = published.data ? (names.length > 0 ? 'Choose one' : 'None is published') : 'Press Connect';
  const editable = needsLogin(dataSource) ?? user !== undefined;
  const closed = editable ? undefined : needsLogin(dataSource) === false ? 'Not needed' : 'If needed';

  return (
    <Stack
      gap="xs"
      flex={1}
      onPaste={onPaste}
      onKeyDown={({ key, ctrlKey, metaKey, target, currentTarget }) => {
        const inField = target instanceof HTMLInputElement && currentTarget.contains(target);
        if (key === 'Enter' && !ctrlKey && !metaKey && inField) connect(endpoint);
      }}
    >
      <FieldGrid>
        {isSaved ? (
          <ChosenConnection {...props} />
        ) : (
          <>
            <Input.Wrapper label="Protocol" labelElement="div" labelProps={{ id: protocolLabel }}>
              <SegmentedControl
                fullWidth
                size="xs"
                h={32}
                aria-labelledby={protocolLabel}
                data={protocols}
                value={protocol}
                onChange={chooseProtocol}
              />
            </Input.Wrapper>
            <ConnectionField name="host" {...props} />
            {protocol === 'https' && (
              <>
                <ConnectionField name="keystoreFile" {...props} />
                <ConnectionField name="keystorePassword" {...props} />
              </>
            )}
          </>
        )}
        <Group gap={6} wrap="nowrap" align="flex-end" style={wholeRow}>
          <NameSelect
            flex={1}
            label="DataSource"
            names={names}
            prompt={prompt}
            value={dataSource}
            onChange={chooseDataSource}
          />
          <ConnectionMenu {...props} />
          <PasteUrlButton role={role} onChange={paste} />
          <Button variant="default" loading={published.isFetching} onClick={() => connect(endpoint)}>
            Connect
          </Button>
        </Group>
        {!isSaved && (
          <>
            <ConnectionField name="user" closed={closed} {...props} />
            <ConnectionField name="password" closed={closed} {...props} />
          </>
        )}
      </FieldGrid>
      {published.data && current?.pressed && (
        <Success>Connected. The Portal publishes {formatCount(names.length, 'DataSource')}.</Success>
      )}
      <Problem error={published.error} />
    </Stack>
  );
}
