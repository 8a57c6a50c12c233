import type { Rectangle } from 'electron';
import Store from 'electron-store';

type Values = {
  /** Of the window when it is not maximized. */
  bounds?: Rectangle;
  maximized: boolean;
  notifications: boolean;
  trayExplained: boolean;
};

export type Preferences = Store<Values>;

export function openPreferences(): Preferences {
  return new Store<Values>({
    name: 'preferences',
    defaults: { maximized: false, notifications: true, trayExplained: false },
    clearInvalidConfig: true,
  });
}
