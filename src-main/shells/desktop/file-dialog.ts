import { type BrowserWindow, dialog, ipcMain } from 'electron';
import { z } from 'zod';
import type { PickFileOptions } from '../../../src-shared/desktop.ts';
import { PICK_FILE } from './channels.ts';
import { hasOrigin } from './confine.ts';

const optionsSchema: z.ZodType<PickFileOptions> = z.object({
  title: z.string().optional(),
  save: z.boolean().optional(),
});

export function answerFileDialogs(window: BrowserWindow, origin: string): void {
  ipcMain.handle(PICK_FILE, async ({ senderFrame }, options: unknown): Promise<string | undefined> => {
    if (!hasOrigin(senderFrame?.url ?? '', origin)) throw new Error("Only DataPortal's own page may ask for a file.");
    const { title = 'Choose a File', save } = optionsSchema.parse(options);
    if (save) {
      const { canceled, filePath } = await dialog.showSaveDialog(window, { title, properties: ['createDirectory'] });
      return canceled ? undefined : filePath;
    }
    return (await dialog.showOpenDialog(window, { title, properties: ['openFile'] })).filePaths[0];
  });
}
