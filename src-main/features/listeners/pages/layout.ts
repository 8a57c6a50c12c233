import { createHash } from 'node:crypto';
import { LOGO_PATH, TRANSFER_PATH } from '../protocol.ts';
import { Html, html } from './html.ts';
import { script } from './script.ts';
import { style } from './style.ts';

const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

export const contentSecurityPolicy = {
  useDefaults: false,
  directives: {
    'default-src': "'none'",
    'style-src': hashOf(style),
    'script-src': hashOf(script),
    'img-src': "'self'",
    'connect-src': "'self'",
    'form-action': "'self'",
    'base-uri': "'none'",
    'frame-ancestors': "'none'",
  },
};

const styleTag = new Html(`<style>${style}</style>`);
const scriptTag = new Html(`<script>${script}</script>`);

/** A `live` page reloads itself where JavaScript is off. */
export function page(title: string, body: Html, live = false): string {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${title} · DataPortal</title>
        <link rel="icon" href="${LOGO_PATH}" />
        ${live && html`<noscript><meta http-equiv="refresh" content="2" /></noscript>`} ${styleTag}
      </head>
      <body>
        <header>
          <img src="${LOGO_PATH}" alt="" width="26" height="26" />
          <h1>DataPortal <span>Listener</span></h1>
        </header>
        <main>${body}</main>
        ${scriptTag}
      </body>
    </html>`.text;
}

export type Tone = 'good' | 'bad' | 'wary' | 'busy';

export function notice(tone: Tone, title: string, text: string): Html {
  return html`<div class="notice ${tone}"><strong>${title}</strong> ${text}</div>`;
}

export const formLink = html`<p><a href="${TRANSFER_PATH}">Start another transfer</a></p>`;

export function problemPage(message: string): string {
  return page('Refused', html`${notice('bad', 'That did not work', message)} ${formLink}`);
}
