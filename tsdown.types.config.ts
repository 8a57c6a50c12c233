import { defineConfig } from 'tsdown';

// The package's types. They take a run of the compiler, so they are built apart from the code.
export default defineConfig({
  entry: { library: 'src-main/shells/library/index.ts', agent: 'src-main/features/agent/scripts/api.ts' },
  tsconfig: 'tsconfig.source.json',
  platform: 'node',
  fixedExtension: false,
  dts: { emitDtsOnly: true },
  checks: { pluginTimings: false },
  clean: ['dist/*.d.ts'],
});
