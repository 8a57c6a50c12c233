import { Button, DownloadTrigger, List, Text } from '@mantine/core';
import { IconDownload } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { type LeftOut, describeTranslated, leftOutFile } from '../../src-shared/left-out.ts';
import { notifyProblem } from './notify.ts';

/** What a run translated from the source's SQL, and a button that saves the SQL which it left out. */
export function Translated({ translated, leftOut }: { translated?: string[]; leftOut?: LeftOut[] }): ReactNode {
  return (
    <>
      {translated && (
        <details>
          <Text component="summary" size="sm" style={{ cursor: 'pointer' }}>
            {describeTranslated(translated)}
          </Text>
          <List size="sm" aria-label="Translated and proved" withPadding>
            {translated.map((label, at) => (
              <List.Item key={at}>{label}</List.Item>
            ))}
          </List>
        </details>
      )}
      {leftOut && (
        <DownloadTrigger
          data={leftOutFile(leftOut)}
          fileName="left-out.sql"
          mimeType="text/plain"
          onError={notifyProblem}
        >
          {({ download }) => (
            <Button
              variant="default"
              size="xs"
              w="fit-content"
              flex="none"
              leftSection={<IconDownload size={16} />}
              onClick={download}
            >
              Save the SQL that is left out
            </Button>
          )}
        </DownloadTrigger>
      )}
    </>
  );
}
