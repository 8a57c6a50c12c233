import { DownloadTrigger, FileButton } from '@mantine/core';
import { IconDownload, IconUpload, IconVariable } from '@tabler/icons-react';
import { useMutation } from '@tanstack/react-query';
import { useRef, useState, type ReactNode } from 'react';
import { DataPortalError } from '../../src-shared/errors.ts';
import {
  type DefinitionFile,
  describeImport,
  type ImportOutcome,
  parseDefinitionFile,
} from '../../src-shared/exchange.ts';
import { client, refresh, trpc } from '../api.ts';
import { formatCount } from '../parts/format.ts';
import { IconButton } from '../parts/IconButton.tsx';
import { Names } from '../parts/Names.tsx';
import { notifyDone, notifyLasting, notifyProblem } from '../parts/notify.ts';
import { confirm } from '../parts/questions.ts';
import { hasQuestions, type ImportAnswers, ImportDialog } from './ImportDialog.tsx';

/** The service takes 16 MiB in one request. */
const MOST_BYTES = 15_000_000;
const MOST_REMARKS = 5;

interface ExportButtonProps {
  names: string[];
  disabled: boolean;
  /** The file names an environment variable for each stored secret. */
  withVariables?: boolean;
}

/** Exports the named definitions, or all when none is named. */
export function ExportButton({ names, disabled, withVariables }: ExportButtonProps): ReactNode {
  const some = names.length > 0;
  const which = some ? 'the selected' : 'all';
  const content = async (): Promise<string> =>
    `${JSON.stringify(await client.definitions.export.mutate({ names: some ? names : undefined, withVariables }), null, 2)}\n`;
  return (
    <DownloadTrigger data={content} fileName="definitions.json" mimeType="application/json" onError={notifyProblem}>
      {({ download }) => (
        <IconButton
          icon={withVariables ? IconVariable : IconDownload}
          label={
            withVariables
              ? `Export with variables for the secrets of ${which}`
              : `Export ${which} as JSON, without secrets`
          }
          disabled={disabled}
          onClick={download}
        />
      )}
    </DownloadTrigger>
  );
}

async function parse(file: File): Promise<unknown> {
  if (file.size > MOST_BYTES)
    throw new DataPortalError('usage', `${file.name} is larger than the 15 MB that can be imported.`);
  try {
    return JSON.parse(await file.text());
  } catch {
    throw new DataPortalError('usage', `${file.name} is not JSON. Import takes a file that Export has written.`);
  }
}

function tell(outcome: ImportOutcome): void {
  const { added, replaced, skipped, newWorkspaces = [] } = outcome;
  const count = added.length + replaced.length;
  const done = `Imported ${formatCount(count, 'definition')}.`;
  const remarks = [
    ...describeImport(outcome),
    ...newWorkspaces.map((name) => `Reset the credentials of "${name}" in the Portal tab to give it a reader.`),
  ];
  const more = remarks.length > MOST_REMARKS ? [`And ${remarks.length - MOST_REMARKS} more such remarks.`] : [];
  if (remarks.length > 0) notifyLasting([done, ...remarks.slice(0, MOST_REMARKS), ...more].join(' '));
  else if (count > 0 || skipped.length === 0)
    notifyDone(`${done} Enter any password that is missing, and press Store.`);
}

type ImportInput = Partial<ImportAnswers> & { file: DefinitionFile; replace?: boolean };

function askReplace(input: ImportInput, taken: string[]): void {
  confirm({
    title: `Replace ${formatCount(taken.length, 'stored definition')}?`,
    action: 'Replace',
    loss: (
      <>
        These names in the file are taken, so they have not been imported.
        <Names label="Definitions" names={taken} />
        Unless the file has a version of the same definition, the stored one is deleted with its passwords, users and
        schedule, and its tables do not pass to the new one.
      </>
    ),
    onConfirm: () => importFile({ ...input, replace: true }),
  });
}

async function importFile(input: ImportInput): Promise<void> {
  const outcome = await client.definitions.import.mutate(input);
  await refresh(trpc.definitions, trpc.users, trpc.schedules, trpc.shares.list);
  tell(outcome);
  if (outcome.skipped.length > 0) askReplace(input, outcome.skipped);
}

export function ImportButton(): ReactNode {
  const forget = useRef<() => void>(null);
  const [asking, setAsking] = useState<DefinitionFile>();
  const send = useMutation({ mutationFn: importFile, gcTime: 0, onError: notifyProblem });
  const read = (file: DefinitionFile): void =>
    hasQuestions(file.definitions) ? setAsking(file) : send.mutate({ file });
  const chosen = (file: File | null): void => {
    if (file) void parse(file).then(parseDefinitionFile).then(read, notifyProblem);
    // Otherwise choosing the same file again would not count as a change.
    forget.current?.();
  };
  return (
    <>
      <FileButton accept=".json,application/json" resetRef={forget} onChange={chosen}>
        {(props) => <IconButton icon={IconUpload} label="Import from JSON" loading={send.isPending} {...props} />}
      </FileButton>
      {asking && (
        <ImportDialog
          entries={asking.definitions}
          onImport={(answers) => importFile({ file: asking, ...answers })}
          onClose={() => setAsking(undefined)}
        />
      )}
    </>
  );
}
