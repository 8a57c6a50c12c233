import { expect, test } from 'vitest';
import { openApiDocument } from './openapi.ts';

// "npm test -- openapi --update" writes the file again.
test('docs/openapi.json is what the schemas give', async () => {
  await expect(`${JSON.stringify(openApiDocument(), undefined, 2)}\n`).toMatchFileSnapshot(
    '../../../docs/openapi.json',
  );
});
