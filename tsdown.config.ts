import license from 'rollup-plugin-license';
import { defineConfig, type Rolldown } from 'tsdown';
import { chunkByJobs } from './scripts/chunks.js';

/** SQL Server's driver loads Azure's SDK at its start, but calls it only for Entra logins, which are not offered. */
const withoutAzure: Rolldown.Plugin = {
  name: 'without-azure',
  resolveId: { filter: { id: /^@azure\/(identity|core-auth)$/ }, handler: () => '\0no-azure' },
  load: { filter: { id: /^\0no-azure$/ }, handler: () => 'module.exports = {};' },
};

/** pg asks whether it runs on Cloudflare in a way that makes Node 20 load its whole HTTP client. */
const withoutCloudflare: Rolldown.Plugin = {
  name: 'without-cloudflare',
  transform: {
    filter: { id: /pg[/\\]lib[/\\]stream\.js$/ },
    handler: (code) => code.replace('if (isCloudflareRuntime())', 'if (false)'),
  },
};

/** Dependencies that most starts load, and that would cost them hundreds of small files. */
const LOADED_AT_START =
  /^(zod|commander|p-limit|env-paths|birpc|@tediousjs\/connection-string|pg|pg-copy-streams|mysql2|knex|jose|@exodus\/bytes)(\/|$)/;

/** knex names the driver of every dialect. The state store hands it the two that it uses. */
const KNEX_DRIVERS = /^(better-sqlite3|sqlite3|mysql2?|mariadb|oracledb|tedious|pg|pg-query-stream)(\/|$)/;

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
      neverBundle: (id, importer) =>
        ['electron', 'supports-color', 'pg-native'].includes(id) ||
        (KNEX_DRIVERS.test(id) && /node_modules.knex/.test(importer ?? '')),
      // tedious keeps its own version of iconv-lite, which is older than ours.
      alwaysBundle: (id, importer) =>
        LOADED_AT_START.test(id) || (id === 'iconv-lite' && importer?.includes('node_modules')),
      onlyBundle: false,
    },
    inputOptions: { preserveEntrySignatures: 'allow-extension' },
    outputOptions: {
      comments: { jsdoc: false },
      codeSplitting: { includeDependenciesRecursively: false, groups: [{ name: chunkByJobs() }] },
    },
    plugins: [withoutAzure, withoutCloudflare, license({ thirdParty: { output: 'dist/LICENSES.txt' } })],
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
