import { TextInput, type TextInputProps } from '@mantine/core';
import { useViewportSize } from '@mantine/hooks';
import { IconFile, IconFolderOpen } from '@tabler/icons-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import type { PickFileOptions } from '../../src-shared/desktop.ts';
import type { FieldMeta } from '../../src-shared/endpoint.ts';
import { IconButton } from './IconButton.tsx';
import { notifyProblem } from './notify.ts';

interface FileFieldProps
  extends
    Omit<TextInputProps, 'value' | 'onChange' | 'label'>,
    Pick<PickFileOptions, 'save' | 'kind'>,
    Pick<FieldMeta, 'folder'> {
  label: string;
  value: string;
  onChange: (path: string) => void;
}

/** A path on the service's machine. It can always be typed, and in the desktop app picked. */
export function FileField({ label, onChange, save, kind, folder, ...rest }: FileFieldProps): ReactNode {
  const desktop = window.dataportalDesktop;
  const pick = (options: PickFileOptions): void => {
    desktop?.pickFile({ title: label, ...options }).then((path) => path !== undefined && onChange(path), notifyProblem);
  };
  // The end of a long path names the file, so that part stays in sight.
  const input = useRef<HTMLInputElement>(null);
  const [focused, setFocused] = useState(false);
  const { width } = useViewportSize();
  useEffect(() => {
    if (!focused) input.current?.scrollTo({ left: input.current.scrollWidth });
  }, [focused, width, rest.value]);
  return (
    <TextInput
      ref={input}
      label={label}
      title={rest.value}
      styles={rest.value ? { input: { textOverflow: 'clip' } } : undefined}
      onFocus={() => setFocused(true)}
      onBlur={() => setFocused(false)}
      spellCheck={false}
      // Windows's "Copy as path" adds the quotes.
      onChange={(event) => onChange(event.currentTarget.value.replace(/^"(.+)"$/, '$1'))}
      rightSectionWidth={desktop && folder === 'too' ? 60 : undefined}
      rightSection={
        desktop && (
          <>
            {folder !== 'only' && (
              <IconButton
                icon={folder ? IconFile : IconFolderOpen}
                label="Browse…"
                disabled={rest.disabled}
                onClick={() => pick({ save, kind })}
              />
            )}
            {folder && (
              <IconButton
                icon={IconFolderOpen}
                label="Choose a Folder…"
                disabled={rest.disabled}
                onClick={() => pick({ folder: true })}
              />
            )}
          </>
        )
      }
      {...rest}
    />
  );
}
