import { openLog } from '../../platform/log.ts';

export type AgentLog = Record<'info' | 'error', (message: string) => void>;

/** Gives each line to `show`, and writes it to the file if there is one. */
export function openAgentLog(
  file: string | undefined,
  show: (line: string) => void,
): AgentLog & { close(): Promise<void> } {
  const opened = file === undefined ? undefined : openLog(file);
  const write = (level: keyof AgentLog) => (message: string) => {
    show(`${new Date().toISOString()} ${message}`);
    opened?.log[level](message);
  };
  return { info: write('info'), error: write('error'), close: async () => opened?.close() };
}
