import { Checkbox, NativeSelect, TextInput, Tooltip } from '@mantine/core';
import type { CSSProperties, ReactNode } from 'react';
import type { Origin } from '../../src-main/shells/api/routers/connections.ts';
import type { PickFileOptions } from '../../src-shared/desktop.ts';
import type { ConnectorInfo, Endpoint, FieldInfo, Role } from '../../src-shared/endpoint.ts';
import { sameLogin } from '../../src-shared/secrets.ts';
import { AgentField } from './AgentField.tsx';
import { useConnector } from './connectors.ts';
import { FileField } from './FileField.tsx';
import { SecretField } from './SecretField.tsx';
import { plainText } from './text.ts';

const optionalBoolean = [
  { value: '', label: 'Not set' },
  { value: 'true', label: 'Yes' },
  { value: 'false', label: 'No' },
];

/** An endpoint as it is edited. A secret that `settings` leaves out stays as it is stored, and an empty one goes. */
export interface ConnectionProps {
  /** Absent for a saved connection, which may serve at either end. */
  role?: Role;
  endpoint: Endpoint;
  onChange: (endpoint: Endpoint) => void;
  /** The endpoint as the service holds it, and the names of its secrets that are set. */
  stored?: { endpoint: Endpoint; secrets: string[] };
  /** What holds `stored`. */
  origin?: Origin;
}

interface ConnectionFieldProps extends ConnectionProps {
  name: string;
  /** Disables the field, which then shows this as the reason. */
  closed?: string;
  style?: CSSProperties;
}

const roleLabels: Record<Role, Record<string, string>> = {
  source: { host: 'Source Host', database: 'Source DB' },
  destination: { host: 'Destination Host', database: 'Destination DB' },
};

/** A dialog's filter goes by the last ending alone, so text that may be gzipped also offers `gz`. */
function kindOfFile({ label, extensions, fields }: ConnectorInfo): PickFileOptions['kind'] {
  const zipped = fields.some(({ name }) => name === 'gzip') ? ['.gz'] : [];
  return { name: label, extensions: [...new Set([...extensions, ...zipped])].map((ending) => ending.slice(1)) };
}

/** The input for one declared field of an endpoint. */
export function ConnectionField({
  name,
  role,
  endpoint,
  onChange,
  stored,
  closed,
  style,
}: ConnectionFieldProps): ReactNode {
  const connector = useConnector(endpoint.connector);
  const fields = connector?.fields ?? [];
  const field = fields.find((each) => each.name === name);
  if (!field) return null;
  if (field.refersTo) return <AgentField field={field} endpoint={endpoint} onChange={onChange} />;

  const disabled = closed !== undefined;
  const { [name]: value, ...others } = endpoint.settings;
  const set = (next: string | boolean): void => onChange({ ...endpoint, settings: { ...others, [name]: next } });
  const edit = (text: string): void => (text === '' ? onChange({ ...endpoint, settings: others }) : set(text));
  const common = { label: (role && roleLabels[role][name]) ?? field.label, disabled, style, ...helpOf(field) };
  const text = { ...common, value: String(value ?? ''), placeholder: closed ?? field.placeholder };

  if (field.type === 'boolean' && field.default === undefined) {
    return (
      <NativeSelect
        {...common}
        data={optionalBoolean}
        value={String(value ?? '')}
        onChange={({ currentTarget: { value: chosen } }) => (chosen === '' ? edit('') : set(chosen === 'true'))}
      />
    );
  }
  if (field.type === 'boolean') {
    const checked = Boolean(value ?? field.default);
    const props = { label: common.label, description: field.help, disabled, style, checked };
    return <Checkbox {...props} onChange={(event) => set(event.currentTarget.checked)} />;
  }
  if (field.choices) {
    const chosen = String(value ?? field.default ?? '');
    return (
      <NativeSelect
        {...common}
        data={field.default === undefined ? [{ value: '', label: 'Not set' }, ...field.choices] : field.choices}
        value={chosen}
        onChange={(event) => edit(event.currentTarget.value)}
      />
    );
  }
  if (field.secret) {
    const held = value === undefined && stored?.secrets.includes(name) === true;
    const usable = held && sameLogin(stored.endpoint, endpoint, fields);
    const placeholder = held ? 'Enter it again' : text.placeholder;
    return <SecretField {...text} placeholder={placeholder} stored={usable} onChange={edit} onForget={() => set('')} />;
  }
  if (field.file) {
    const kind = name === 'path' && connector ? kindOfFile(connector) : undefined;
    return (
      <FileField
        {...text}
        save={role === 'destination' && field.required}
        kind={kind}
        folder={field.folder}
        onChange={edit}
      />
    );
  }
  return <TextInput {...text} {...plainText(text.value, edit)} />;
}

/** Help stands under a folded field, where there is room, and floats beside the others. */
function helpOf({ help, advanced }: FieldInfo): {
  description?: string;
  inputContainer?: (input: ReactNode) => ReactNode;
} {
  if (advanced || !help) return { description: help };
  return {
    inputContainer: (input) => (
      <Tooltip label={help} position="bottom-start" openDelay={600}>
        <div>{input}</div>
      </Tooltip>
    ),
  };
}
