import { expect, test } from 'vitest';
import { z } from 'zod';
import { folderContent, testStore } from '../../../test-support/store.ts';

const schema = z.object({ port: z.int().max(65535).default(80), password: z.string().optional() });
const setting = { name: 'server', schema, secrets: ['password'] as const };

test('settings start at their defaults, change field by field, and hide their secrets', async () => {
  const { settings, home } = await testStore();
  expect(await settings.get(setting)).toEqual({ port: 80 });
  await settings.update(setting, { password: 'open-sesame' });
  await settings.update(setting, { port: 81 });
  await expect(settings.update(setting, { port: 70_000 })).rejects.toMatchObject({ kind: 'usage' });
  expect(await settings.get(setting)).toEqual({ port: 81, password: 'open-sesame' });
  expect(await settings.view(setting)).toEqual({ values: { port: 81 }, storedSecrets: ['password'] });
  expect(folderContent(home)).not.toContain('open-sesame');
  await settings.update(setting, { password: '' });
  expect(await settings.get(setting)).toEqual({ port: 81 });
});

test('of two first values, one wins for both', async () => {
  const { settings } = await testStore();
  for (const port of [81, 82]) await settings.establish(setting, { port });
  expect(await settings.get(setting)).toEqual({ port: 81 });
});
