import { Checkbox, Fieldset, ScrollArea, Stack, Text } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { type FileEntry, namedSecrets, type SecretPlace } from '../../src-shared/exchange.ts';
import { formatCount } from '../parts/format.ts';
import { FormDialog } from '../parts/FormDialog.tsx';
import { Names } from '../parts/Names.tsx';
import { SecretField } from '../parts/SecretField.tsx';

export interface ImportAnswers {
  variables: Record<string, string>;
  startSchedules: boolean;
}

const isScheduled = ({ schedule }: FileEntry): boolean => schedule?.paused === false;

const startsAtOnce = ({ transfer }: FileEntry): boolean =>
  transfer.follow === true || transfer.from.settings.watch === true;

/** Whether a file holds more than plain definitions, so that its import asks first. */
export function hasQuestions(entries: FileEntry[]): boolean {
  return entries.some(
    (entry) => isScheduled(entry) || startsAtOnce(entry) || entry.share !== undefined || namedSecrets(entry).length > 0,
  );
}

function describe({ name, transfer }: FileEntry, { part }: SecretPlace): string {
  if (part === 'schedule') return `The webhook of “${name}”`;
  const { host, url } = transfer[part].settings;
  const server = host ?? url;
  return `The ${part === 'from' ? 'source' : 'destination'} of “${name}”${typeof server === 'string' ? `, at ${server}` : ''}`;
}

/** By variable: where its value goes. */
function usesOf(entries: FileEntry[]): Map<string, string[]> {
  const uses = new Map<string, string[]>();
  for (const entry of entries)
    for (const secret of namedSecrets(entry))
      uses.set(secret.variable, [...(uses.get(secret.variable) ?? []), describe(entry, secret)]);
  return uses;
}

interface ImportDialogProps {
  entries: FileEntry[];
  onImport: (answers: ImportAnswers) => Promise<void>;
  onClose: () => void;
}

/** The secrets are typed here, since a file must not read the service's environment. */
export function ImportDialog({ entries, onImport, onClose }: ImportDialogProps): ReactNode {
  const uses = usesOf(entries);
  const [typed, setTyped] = useState(new Map([...uses.keys()].map((variable) => [variable, ''])));
  const [startSchedules, setStartSchedules] = useState(false);
  const scheduled = entries.filter(isScheduled).map(({ name }) => name);
  const starting = entries.filter(startsAtOnce).map(({ name }) => name);
  const shares = entries.filter(({ share }) => share).map(({ name }) => name);
  const title = `Import ${formatCount(entries.length, 'definition')}`;
  const submit = (): Promise<void> => onImport({ variables: Object.fromEntries(typed), startSchedules });
  return (
    <FormDialog title={title} size="lg" guarded action="Import" onSubmit={submit} onClose={onClose}>
      {uses.size > 0 && (
        <Fieldset legend="Secrets that the file names">
          <Text c="dimmed" mb="xs">
            One that you leave empty stays as it is stored, or can be entered later.
          </Text>
          <ScrollArea.Autosize mah="35dvh" offsetScrollbars="present">
            <Stack gap="xs">
              {[...uses].map(([variable, places]) => (
                <SecretField
                  key={variable}
                  label={variable}
                  description={places.join('. ')}
                  value={typed.get(variable) ?? ''}
                  onChange={(value) => setTyped(new Map(typed).set(variable, value))}
                />
              ))}
            </Stack>
          </ScrollArea.Autosize>
        </Fieldset>
      )}
      {scheduled.length > 0 && (
        <div>
          <Checkbox
            label="Start the schedules of these definitions"
            description="Otherwise those that are not running yet are paused, so that you can look at them first."
            checked={startSchedules}
            onChange={() => setStartSchedules(!startSchedules)}
          />
          <Names label="Scheduled definitions" names={scheduled} />
        </div>
      )}
      {starting.length > 0 && (
        <div>
          <Text>These follow a log or watch a folder, so they run as soon as they are imported.</Text>
          <Names label="Definitions that start at once" names={starting} />
        </div>
      )}
      {shares.length > 0 && (
        <div>
          <Text>
            These are shares. A workspace that is missing here is created, and has no reader until you reset its
            credentials.
          </Text>
          <Names label="Shares" names={shares} />
        </div>
      )}
    </FormDialog>
  );
}
