import { z } from 'zod';

export const LOOPBACK = '127.0.0.1';
export const ALL_ADDRESSES = '0.0.0.0';

const PORT_RANGE = 'A port is a whole number from 1 to 65535';
const hostName = z.hostname('A host name is letters, digits, hyphens and dots, without a port');

/** How one of the Portal's or the listeners' servers is set up. The keystore fields count only for a TLS server. */
export const serverSettingsSchema = z.strictObject({
  on: z.boolean(),
  address: z.union([z.ipv4(), z.ipv6(), z.literal('localhost')], 'An address is an IP address of this machine'),
  /** 0 takes any free port. */
  port: z.int(PORT_RANGE).min(0, PORT_RANGE).max(65535, PORT_RANGE),
  /** Names by which clients reach it, besides its IP addresses, this machine's name and those in its certificate. */
  hostNames: z.array(hostName).max(100),
  /** Empty for the generated certificate. */
  keystoreFile: z.string(),
  keystorePassword: z.string(),
  /** Empty when it is the keystore's password. */
  keyPassword: z.string(),
});
export type ServerSettings = z.infer<typeof serverSettingsSchema>;

/** What is left out stays as it is, so a form need not know the saved passwords. */
export const serverChangeSchema = serverSettingsSchema.partial();
export type ServerChange = z.infer<typeof serverChangeSchema>;

export interface CertificateInfo {
  subject: string;
  /** The host names and addresses that it is valid for. */
  names: string[];
  /** SHA-256, as keytool and openssl print it. */
  fingerprint: string;
  /** ISO 8601. */
  expires: string;
  /** The certificate and its chain, for clients to trust. It holds no key. */
  pem: string;
}

/** A server as users see it: no passwords, no key. */
export interface ServerView extends Omit<ServerSettings, 'keystorePassword' | 'keyPassword'> {
  secure: boolean;
  hasKeystorePassword: boolean;
  hasKeyPassword: boolean;
  /** Present while it listens. */
  url?: string;
  /** Its certificate does not name the host in `url`. */
  isUncertified?: boolean;
  /** Why it does not listen, though it is on. */
  error?: string;
  certificate?: CertificateInfo;
}

export function isLoopback(address: string): boolean {
  return /^(localhost|::1|(::ffff:)?127(\.\d+){3})$/i.test(address);
}

export function isLocal({ hostname }: URL): boolean {
  return isLoopback(hostname.replace(/^\[|\]$/g, ''));
}

/** How long a connection and its login may take. */
export const CONNECT_TIMEOUT_MS = 10_000;
