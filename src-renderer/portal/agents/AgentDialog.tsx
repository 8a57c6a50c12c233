import { Autocomplete, Button, Fieldset, Input, NativeSelect, NumberInput, Pill, TextInput } from '@mantine/core';
import { IconChevronDown, IconChevronRight } from '@tabler/icons-react';
import { useState, type ReactNode } from 'react';
import {
  type AgentKey,
  agentSchema,
  type AgentSource,
  type AgentView,
  DEFAULT_TIMEOUT_SECONDS,
  toEdit,
} from '../../../src-shared/agents.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { validate } from '../../../src-shared/validate.ts';
import { client, refresh, trpc } from '../../api.ts';
import { EditableRows, type Keyed } from '../../parts/EditableRows.tsx';
import { FieldGrid } from '../../parts/FieldGrid.tsx';
import { FileField } from '../../parts/FileField.tsx';
import { FormDialog } from '../../parts/FormDialog.tsx';
import { SecretField } from '../../parts/SecretField.tsx';
import { type optionalText, plainText } from '../../parts/text.ts';
import { Instances } from './Instances.tsx';
import { PortalNeeded } from './PortalNeeded.tsx';

const modes = [
  { value: 'polls', label: 'Asynchronous: the agent polls' },
  { value: 'called', label: 'Synchronous: the hub calls the agent' },
];
const blankSource = { name: '', timeoutSeconds: DEFAULT_TIMEOUT_SECONDS, user: '' };

type SourceRow = AgentSource & Keyed;

interface SourcesProps {
  rows: SourceRow[];
  stored?: AgentView;
  onChange: (rows: SourceRow[]) => void;
}

function Sources({ rows, stored, onChange }: SourcesProps): ReactNode {
  const reported = stored?.instances.flatMap(({ health }) => health?.sources.map(({ name }) => name) ?? []);
  const hasPassword = ({ name, user, password }: SourceRow): boolean =>
    password === undefined &&
    !!stored?.sources.some((each) => each.name === name && each.user === user && each.hasPassword);
  return (
    <Fieldset legend="Sources, by their DataSourceName in the agent's file">
      <EditableRows
        noun="Source"
        rows={rows}
        blank={blankSource}
        onChange={onChange}
        fields={{
          Source: (row, edit, label) => (
            <Autocomplete
              aria-label={label}
              data={[...new Set(reported)]}
              value={row.name}
              onChange={(name) => edit({ name })}
            />
          ),
          'Timeout in seconds': (row, edit, label) => (
            <NumberInput
              aria-label={label}
              placeholder="No limit"
              allowDecimal={false}
              allowNegative={false}
              value={row.timeoutSeconds || ''}
              onChange={(seconds) => edit({ timeoutSeconds: Number(seconds) })}
            />
          ),
          User: (row, edit, label) => (
            <TextInput
              aria-label={label}
              placeholder="As in its file"
              {...plainText(row.user, (user) => edit({ user }))}
            />
          ),
          Password: (row, edit, label) => (
            <SecretField
              aria-label={label}
              placeholder="As in its file"
              stored={hasPassword(row)}
              value={row.password ?? ''}
              onChange={(password) => edit({ password: password || undefined })}
              onForget={() => edit({ password: '' })}
            />
          ),
        }}
      />
    </Fieldset>
  );
}

interface AgentDialogProps {
  /** Absent for a new one. It may be refreshed while the dialog is open. */
  current?: AgentView;
  onIssued: (issued: AgentKey) => void;
  onClose: () => void;
}

export function AgentDialog({ current, onIssued, onClose }: AgentDialogProps): ReactNode {
  const [first] = useState(() => (current ? toEdit(current) : { ...agentSchema.parse({ name: 'new' }), name: '' }));
  const [draft, setDraft] = useState(first);
  const [rows, setRows] = useState(() =>
    (current ? first.sources : [blankSource]).map((each) => ({ ...each, key: each.name })),
  );
  const [called, setCalled] = useState(first.url !== '');
  const [unfolded, setUnfolded] = useState(false);
  const text = (field: 'name' | 'url' | 'issuer' | 'audience'): ReturnType<typeof optionalText> =>
    plainText(draft[field], (value) => setDraft({ ...draft, [field]: value }));
  async function save(): Promise<void> {
    if (draft.name.trim() === '') throw new DataPortalError('usage', 'Give the agent a name.');
    if (called && draft.url === '') throw new DataPortalError('usage', 'A synchronous agent needs its URL.');
    const sources = rows.filter(({ name, user }) => name || user).map(({ key, ...source }) => source);
    const agent = validate(agentSchema, { ...draft, sources, url: called ? draft.url : '' }, 'The agent');
    const issued = await (first.name
      ? client.agents.edit.mutate({ previousName: first.name, agent })
      : client.agents.create.mutate(agent));
    await refresh(trpc.agents, trpc.portal.https);
    if (issued) onIssued(issued);
  }
  const [title, action] = first.name ? [`Agent “${first.name}”`, 'Save'] : ['New Agent', 'Create'];
  return (
    <FormDialog title={title} size={760} guarded action={action} onSubmit={save} onClose={onClose}>
      {!first.name && <PortalNeeded />}
      <FieldGrid>
        <TextInput label="Agent Name" data-autofocus {...text('name')} />
        <NativeSelect
          label="Mode"
          data={modes}
          value={called ? 'called' : 'polls'}
          onChange={() => setCalled(!called)}
        />
        {called && <TextInput label="Agent URL" placeholder="https://agent.example.com:8282" {...text('url')} />}
        {called && (
          <FileField
            label="Keystore File"
            placeholder="Certificates to trust there"
            value={draft.keystoreFile}
            onChange={(keystoreFile) => setDraft({ ...draft, keystoreFile })}
          />
        )}
      </FieldGrid>
      {!!draft.formerNames?.length && (
        <Input.Wrapper label="Former Names" description="Transfers that use one of these still reach this agent.">
          <Pill.Group mt={4}>
            {draft.formerNames.map((name, _, all) => (
              <Pill
                key={name}
                withRemoveButton
                removeButtonProps={{ 'aria-label': `Forget ${name}`, 'aria-hidden': false, tabIndex: 0 }}
                onRemove={() => setDraft({ ...draft, formerNames: all.filter((each) => each !== name) })}
              >
                {name}
              </Pill>
            ))}
          </Pill.Group>
        </Input.Wrapper>
      )}
      <Sources rows={rows} stored={current} onChange={setRows} />
      {current && <Instances {...current} />}
      <Button
        variant="subtle"
        color="gray"
        px={6}
        mr="auto"
        aria-expanded={unfolded}
        leftSection={unfolded ? <IconChevronDown size={14} /> : <IconChevronRight size={14} />}
        styles={{ section: { marginInlineEnd: 4 } }}
        onClick={() => setUnfolded(!unfolded)}
      >
        Advanced
      </Button>
      {unfolded && (
        <FieldGrid>
          <TextInput label="Issuer" description="As in the agent's file" {...text('issuer')} />
          <TextInput label="Audience" description="As in the agent's file" {...text('audience')} />
        </FieldGrid>
      )}
    </FormDialog>
  );
}
