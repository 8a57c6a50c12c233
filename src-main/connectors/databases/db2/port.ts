export const DEFAULT_PORT = 50_000;
