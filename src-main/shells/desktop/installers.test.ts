import { readFileSync } from 'node:fs';
import { validateConfiguration } from 'app-builder-lib/out/util/config/config.js';
import type { Configuration } from 'electron-builder';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import manifest from '../../../package.json' with { type: 'json' };

const config = parse(readFileSync('electron-builder.yml', 'utf8')) as Configuration;
const validate = (candidate: object) =>
  validateConfiguration(candidate, { isEnabled: false } as Parameters<typeof validateConfiguration>[1]);

test("electron-builder.yml passes electron-builder's own validation, which a misspelt option does not", async () => {
  await expect(validate(config)).resolves.toBeUndefined();
  await expect(validate({ ...config, asra: false })).rejects.toThrow('asra');
});

test('the macOS app is signed ad hoc, without which Apple silicon does not open it', () => {
  expect(config.mac).toMatchObject({ identity: '-', hardenedRuntime: false });
});

test("the package and the image have the logo of the listeners' pages", () => {
  expect(manifest.files).toContain('assets/icon.png');
  expect(readFileSync('Dockerfile', 'utf8')).toContain('COPY --from=build /app/assets/icon.png /app/assets/');
});

// The validation takes any string as a target.
test.for([
  ['win', 'nsis'],
  ['mac', 'dmg'],
  ['linux', 'deb', 'tar.gz'],
] as const)('%s has its installers', ([system, ...targets]) => {
  expect(config[system]?.target).toEqual(targets.map((target) => ({ target, arch: ['x64', 'arm64'] })));
});

test('the installers have their entry point, an icon of the size that macOS needs, and the id of the notifications', () => {
  expect(manifest).not.toHaveProperty('main');
  expect(config.files).toEqual(expect.arrayContaining(['index.js', 'dist/**']));
  const icon = readFileSync(`${config.directories?.buildResources}/icon.png`);
  expect([icon.readUInt32BE(16), icon.readUInt32BE(20)]).toEqual([512, 512]);
  expect(readFileSync('dist/desktop.js', 'utf8')).toContain(`"${config.appId}"`);
});
