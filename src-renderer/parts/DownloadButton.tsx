import { Button, type ButtonProps, DownloadTrigger } from '@mantine/core';
import { IconDownload } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { notifyProblem } from './notify.ts';

/** Saves a text as a file. */
export function DownloadButton({
  text,
  fileName,
  ...rest
}: ButtonProps & { text: string; fileName: string }): ReactNode {
  const mimeType = fileName.endsWith('.json') ? 'application/json' : 'text/plain';
  return (
    <DownloadTrigger data={text} fileName={fileName} mimeType={mimeType} onError={notifyProblem}>
      {({ download }) => (
        <Button variant="default" leftSection={<IconDownload size={16} />} onClick={download} {...rest} />
      )}
    </DownloadTrigger>
  );
}
