import type { WebContents } from 'electron';

export function hasOrigin(url: string, origin: string): boolean {
  return URL.canParse(url) && new URL(url).origin === origin;
}

/** Keeps the window on the service's own page, which arrives with its content security policy. */
export function confine(contents: WebContents, origin: string): void {
  const stay = (event: { url: string; preventDefault(): void }): void => {
    if (!hasOrigin(event.url, origin)) event.preventDefault();
  };
  contents.on('will-frame-navigate', stay).on('will-redirect', stay);
  contents.setWindowOpenHandler(() => ({ action: 'deny' }));

  // Electron grants every permission unless told otherwise. The page's copy buttons need this one.
  const allowed = (permission: string): boolean => permission === 'clipboard-sanitized-write';
  contents.session.setPermissionCheckHandler((_contents, permission) => allowed(permission));
  contents.session.setPermissionRequestHandler((_contents, permission, answer) => answer(allowed(permission)));
}
