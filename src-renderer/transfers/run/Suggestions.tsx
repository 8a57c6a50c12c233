import { Button, Group, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Suggestion } from '../../../src-shared/report.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { draft, edit } from '../../draft/draft.ts';
import { withRule } from '../rules/wildcard-rules.ts';

function withSuggestion(transfer: Transfer, { remedies: [setting] = [] }: Suggestion): Transfer {
  const { sourceType, table, column, value } = setting ?? {};
  if (sourceType !== undefined) return { ...transfer, casts: { ...transfer.casts, [sourceType]: String(value) } };
  return {
    ...transfer,
    shapes: withRule(transfer.shapes, { tables: table ?? '', columns: column, setting: 'type', value }),
  };
}

/** The casts that the data would bear. A click puts one into the fields, and `onApplied` then plans again. */
export function Suggestions({
  suggestions,
  onApplied,
}: {
  suggestions: Suggestion[];
  onApplied: () => void;
}): ReactNode {
  const apply = (some: Suggestion[]): void => {
    edit(some.reduce(withSuggestion, draft.get().transfer));
    onApplied();
  };
  return (
    <Stack gap={6}>
      <Group gap="xs">
        <Text fw={550}>Casts that the data would bear</Text>
        {suggestions.length > 1 && (
          <Button size="compact-xs" variant="default" onClick={() => apply(suggestions)}>
            Apply All
          </Button>
        )}
      </Group>
      <Stack role="list" aria-label="Suggested casts" gap={6}>
        {suggestions.map((suggestion) => (
          <Group role="listitem" key={suggestion.message} gap="xs" wrap="nowrap" align="flex-start">
            <Button size="compact-xs" variant="light" w={108} flex="none" onClick={() => apply([suggestion])}>
              Apply
            </Button>
            <Text>{suggestion.message}</Text>
          </Group>
        ))}
      </Stack>
    </Stack>
  );
}
