/** The settings by which a server is reached other than by a host, a port and a password. */
import { z } from 'zod';
import type { FieldMeta } from '../../../../src-shared/endpoint.ts';
import { canonicalHost, field, hostSchema } from '../server-fields.ts';

export const SSH_PORT = 22;

const optional = (meta: FieldMeta): z.ZodOptional<z.ZodString> =>
  field(z.string().optional(), { ...meta, advanced: true });

/** Splits `user@host:port`. */
export function splitLogin(ssh: string): { user?: string; host: string } {
  const at = ssh.lastIndexOf('@');
  return { user: at > 0 ? ssh.slice(0, at) : undefined, host: ssh.slice(at + 1) };
}

const sshSchema = z.string().refine((ssh) => {
  const { user = '', host } = splitLogin(ssh);
  return !user.includes(':') && hostSchema.safeParse(host).success;
}, 'write it as user@host or user@host:port, without a password');

export const reachingFields = z.object({
  host: field(hostSchema, { label: 'Host', placeholder: 'this machine, or host:port' }),
  socket: optional({ label: 'Unix Socket', help: 'Connects through this socket instead of the network.', file: true }),
  certFile: optional({ label: 'Client Certificate', help: 'A PEM certificate to log in with.', file: true }),
  keyFile: optional({ label: 'Client Key', help: "Its PEM key, unless the certificate's file has it.", file: true }),
  keyPassword: optional({ label: 'Client Key Password', secret: true }),
  ssh: field(sshSchema.optional(), {
    label: 'SSH Tunnel',
    placeholder: 'user@host:port',
    help: 'Connects through this SSH server. Host and Unix Socket are then as that machine sees them.',
    advanced: true,
  }),
  sshKeyFile: optional({
    label: 'SSH Key File',
    help: "Default: the SSH agent's keys, and those in ~/.ssh.",
    file: true,
  }),
  sshPassword: optional({
    label: 'SSH Password',
    help: "The SSH user's password, or the key's passphrase.",
    secret: true,
  }),
  sshHostKey: optional({
    label: 'SSH Host Key',
    placeholder: 'SHA256:…',
    help: 'The fingerprint that the SSH server must show. Default: its entry in known_hosts.',
  }),
  localSettings: field(z.enum(['use', 'ignore']).optional(), {
    label: 'Local Settings',
    help: 'What is left out here comes from the vendor\'s own files and variables on the machine that runs the transfer, unless this is "ignore".',
    advanced: true,
  }),
});
export type Reaching = z.output<typeof reachingFields>;

/** The host in an address. Behind two tunnels or two sockets, one host name stands for two servers. */
export function placeOf({ host, socket, ssh }: Reaching, defaultPort: number, usualSockets: string[]): string {
  const ways = [
    ssh !== undefined && `ssh ${canonicalHost(splitLogin(ssh).host, SSH_PORT)}`,
    socket !== undefined && !usualSockets.includes(socket) && `socket ${socket}`,
  ].filter(Boolean);
  return canonicalHost(host, defaultPort) + (ways.length > 0 ? `(${ways.join(', ')})` : '');
}

/** How messages name a server, such as "PostgreSQL at db:5432 through bastion". */
export function serverName(product: string, { host, socket, ssh }: Reaching): string {
  const ways = [
    socket !== undefined && ` by the socket ${socket}`,
    ssh !== undefined && ` through ${splitLogin(ssh).host}`,
  ];
  return `${product} at ${host}${ways.filter(Boolean).join('')}`;
}
