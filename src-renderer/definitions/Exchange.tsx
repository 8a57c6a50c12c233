import { DownloadTrigger, FileButton } from '@mantine/core';
import { IconDownload, IconUpload } from '@tabler/icons-react';
import { useMutation } from '@tanstack/react-query';
import { useRef, type ReactNode } from 'react';
import { DataPortalError } from '../../src-shared/errors.ts';
import { client, refresh, trpc } from '../api.ts';
import { Confirm } from '../parts/Confirm.tsx';
import { formatCount } from '../parts/format.ts';
import { IconButton } from '../parts/IconButton.tsx';
import { Names } from '../parts/Names.tsx';
import { notifyDone, notifyProblem } from '../parts/notify.ts';

/** The service takes 16 MiB in one request. */
const MOST_BYTES = 15_000_000;

/** Exports the named definitions, or all when none is named. */
export function ExportButton({ names, disabled }: { names: string[]; disabled: boolean }): ReactNode {
  const some = names.length > 0;
  const content = async (): Promise<string> =>
    `${JSON.stringify(await client.definitions.export.mutate(some ? { names } : {}), null, 2)}\n`;
  return (
    <DownloadTrigger data={content} fileName="definitions.json" mimeType="application/json" onError={notifyProblem}>
      {({ download }) => (
        <IconButton
          icon={IconDownload}
          label={`Export ${some ? 'the selected' : 'all'} as JSON, without secrets`}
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

export function ImportButton(): ReactNode {
  const forget = useRef<() => void>(null);
  const send = useMutation({
    mutationFn: async ({ file, replace }: { file: File; replace: boolean }) =>
      client.definitions.import.mutate({ file: await parse(file), replace }),
    async onSuccess({ added, replaced, skipped, restricted }) {
      await refresh(trpc.definitions, trpc.users, trpc.schedules);
      if (restricted)
        notifyDone(
          `Imported without the permissions that were given for another destination: ${restricted.join(', ')}.`,
        );
      const count = added.length + replaced.length;
      if (count > 0 || skipped.length === 0)
        notifyDone(
          `Imported ${formatCount(count, 'definition')}. A file holds no passwords: enter them and press Store.`,
        );
    },
    onError: notifyProblem,
  });
  const chosen = (file: File | null): void => {
    if (file) send.mutate({ file, replace: false });
    // Otherwise choosing the same file again would not count as a change.
    forget.current?.();
  };
  return (
    <>
      <FileButton accept=".json,application/json" resetRef={forget} onChange={chosen}>
        {(props) => <IconButton icon={IconUpload} label="Import from JSON" loading={send.isPending} {...props} />}
      </FileButton>
      {send.data && send.data.skipped.length > 0 && (
        <Confirm
          title={`Replace ${formatCount(send.data.skipped.length, 'stored definition')}?`}
          action="Replace"
          onConfirm={() => send.mutate({ ...send.variables, replace: true })}
          onClose={send.reset}
        >
          These names in the file are taken, so they have not been imported.
          <Names label="Definitions" names={send.data.skipped} />
          Unless the file has a version of the same definition, the stored one is deleted with its passwords, users and
          schedule, and its tables do not pass to the new one.
        </Confirm>
      )}
    </>
  );
}
