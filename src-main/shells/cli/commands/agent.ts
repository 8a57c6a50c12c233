import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { command, examples } from '../options.ts';
import { type JsonOption, report, say } from '../output.ts';
import { stopSignal } from '../signals.ts';

const USUAL_FILE = 'appsettings.json';

async function run(options: JsonOption & { config?: string; check?: boolean }): Promise<void> {
  const signal = options.check ? undefined : stopSignal();
  const { readConfig } = await import('../../../features/agent/config.ts');
  const config = readConfig(options.config ?? (existsSync(USUAL_FILE) ? USUAL_FILE : undefined), process.env);
  const agent = await import('../../../features/agent/agent.ts');
  if (signal) {
    const { openAgentLog } = await import('../../../features/agent/log.ts');
    const log = openAgentLog(config.LogFile, say);
    return agent.runAgent(config, log, signal).finally(() => log.close());
  }
  const { healthLines } = await import('../../../features/agent/health.ts');
  const health = await agent.checkAgent(config);
  const lines = healthLines(health).map(({ line }) => line);
  report(options, { success: health.healthy, ...health }, lines);
  if (!health.healthy) process.exitCode = 1;
}

export function addAgent(program: Command): void {
  command(program, 'agent', "serve a private network's databases to a hub, until Ctrl+C")
    .option('--config <FILE>', `its settings (default: ${USUAL_FILE}, if there is one)`)
    .option('--check', 'test the hub and each source once, and exit with 1 unless all are healthy')
    .addHelpText('after', '\nAny setting can come from the environment instead, as in DataLoadGatewayConfig__ClientId.')
    .addHelpText('after', examples('dataportal agent --config appsettings.json', 'dataportal agent --check'))
    .action(run);
}
