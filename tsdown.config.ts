import license from 'rollup-plugin-license';
import { defineConfig, type Rolldown } from 'tsdown';

/** SQL Server's driver loads Azure's SDK at its start, but calls it only for Entra logins, which are not offered. */
const withoutAzure: Rolldown.Plugin = {
  name: 'without-azure',
  resolveId: { filter: { id: /^@azure\/(identity|core-auth)$/ }, handler: () => '\0no-azure' },
  load: { filter: { id: /^\0no-azure$/ }, handler: () => 'module.exports = {};' },
};

export default defineConfig([
  {
    // Each entry becomes dist/<name>.js. Chunks lie beside the entries, so `import.meta.url` is always in dist/.
    entry: {
      desktop: 'src-main/shells/desktop/main.ts',
      library: 'src-main/shells/library/index.ts',
      cli: 'src-main/shells/cli/main.ts',
      worker: 'src-main/shells/threads/engine.ts',
      'feed-worker': 'src-main/features/feeds/worker.ts',
      'portal-worker': 'src-main/shells/threads/portal.ts',
      'sqlite-worker': 'src-main/connectors/databases/sqlite/worker.ts',
      'odbc-host': 'src-main/connectors/databases/odbc/host.ts',
      'agent-worker': 'src-main/features/agent/worker.ts',
    },
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    fixedExtension: false,
    dts: false,
    // Vite owns dist/renderer.
    clean: ['dist/*.{js,cjs}'],
    // Electron provides its own module. Other devDependencies are bundled, which spares an install what they would
    // bring along: Azure's SDK with mssql and tedious, and TypeScript with tRPC.
    deps: {
      // debug uses supports-color only if that happens to be installed.
      neverBundle: ['electron', 'supports-color'],
      // The library's types need zod installed, but bundling it spares each start the reading of 100 files.
      // tedious keeps its own version of iconv-lite, which is older than ours.
      alwaysBundle: (id, importer) =>
        /^zod(\/|$)/.test(id) || (id === 'iconv-lite' && importer?.includes('node_modules')),
      onlyBundle: false,
    },
    plugins: [withoutAzure, license({ thirdParty: { output: 'dist/LICENSES.txt' } })],
  },
  {
    // A sandboxed preload must be one CommonJS file.
    entry: { preload: 'src-main/shells/desktop/preload.ts' },
    format: 'cjs',
    dts: false,
    clean: false,
    deps: { neverBundle: ['electron'] },
    checks: { legacyCjs: false },
  },
]);
