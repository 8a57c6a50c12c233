import type { ChangeEvent } from 'react';

interface TextProps {
  value: string;
  spellCheck: false;
  autoComplete: 'off';
  onChange: (event: ChangeEvent<HTMLInputElement | HTMLTextAreaElement>) => void;
}

/** The props of an input for a name, a path or the like, which the browser must neither correct nor complete. */
export function plainText(value: string, onChange: (value: string) => void): TextProps {
  return { value, spellCheck: false, autoComplete: 'off', onChange: (event) => onChange(event.currentTarget.value) };
}

/** The same, for a setting that is absent while the input is empty. */
export function optionalText(value: string | undefined, onChange: (value: string | undefined) => void): TextProps {
  return plainText(value ?? '', (text) => onChange(text || undefined));
}

/** The `styles` of an input that holds code, or a value to be read letter by letter. */
export const monospace = { input: { fontFamily: 'var(--mantine-font-family-monospace)' } };
