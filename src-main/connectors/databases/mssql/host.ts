export const DEFAULT_PORT = 1433;

/** Takes the instance out of `host\instance:port`. Microsoft's tools write a comma before the port. */
export function splitInstance(text: string): { host: string; instance?: string } {
  const [, name = text, instance, port] = /^(.*?)(?:\\([^,:]+))?(?:[,:](\d+))?$/.exec(text) ?? [];
  return port === undefined ? { host: name, instance } : { host: `${name}:${port}` };
}
