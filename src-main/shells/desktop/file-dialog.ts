import { type BrowserWindow, dialog, ipcMain } from 'electron';
import { z } from 'zod';
import type { PickFileOptions } from '../../../src-shared/desktop.ts';
import { PICK_FILE } from './channels.ts';
import { hasOrigin } from './confine.ts';

const optionsSchema: z.ZodType<PickFileOptions> = z.object({
  title: z.string().optional(),
  save: z.boolean().optional(),
  folder: z.boolean().optional(),
  kind: z.object({ name: z.string(), extensions: z.array(z.string()) }).optional(),
});

export function answerFileDialogs(window: BrowserWindow, origin: string): void {
  ipcMain.handle(PICK_FILE, async ({ senderFrame }, options: unknown): Promise<string | undefined> => {
    if (!hasOrigin(senderFrame?.url ?? '', origin)) throw new Error("Only DataPortal's own page may ask for a file.");
    const { title = 'Choose a File', save, folder, kind } = optionsSchema.parse(options);
    if (folder)
      return (await dialog.showOpenDialog(window, { title, properties: ['openDirectory', 'createDirectory'] }))
        .filePaths[0];
    const filters = kind && [kind, { name: 'All Files', extensions: ['*'] }];
    if (save) {
      const { canceled, filePath } = await dialog.showSaveDialog(window, {
        title,
        filters,
        properties: ['createDirectory'],
      });
      return canceled ? undefined : filePath;
    }
    return (await dialog.showOpenDialog(window, { title, filters, properties: ['openFile'] })).filePaths[0];
  });
}
