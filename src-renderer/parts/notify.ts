import { notifications, type NotificationData } from '@mantine/notifications';
import { failureOf } from './failure.ts';
import { withControls } from './remedies.ts';

/** Only the latest is shown, so that they never pile up over the forms. */
function show(notification: NotificationData): void {
  notifications.clean();
  notifications.show(notification);
}

/** Says in passing that something worked. */
export function notifyDone(message: string): void {
  show({ message, color: 'teal', role: 'status', autoClose: 3000 });
}

/** For something that happened by itself. It leaves the answer to the user's last action in sight. */
export function notifyNews(message: string): void {
  const id = `news: ${message}`;
  notifications.show({ id, message, role: 'status', autoClose: 6000 });
}

/** For an error that has no place of its own on the screen. */
export function notifyProblem(error: unknown): void {
  show({ message: withControls(failureOf(error)), color: 'red', autoClose: 12_000 });
}

/** For an outcome that the user may have to act on. It stays until it is closed. */
export function notifyLasting(message: string): void {
  show({ message, role: 'status', autoClose: false });
}
