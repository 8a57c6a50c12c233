import { contextBridge, ipcRenderer } from 'electron';
import type { DesktopBridge } from '../../../src-shared/desktop.ts';
import { PICK_FILE } from './channels.ts';

const bridge: DesktopBridge = { pickFile: (options) => ipcRenderer.invoke(PICK_FILE, options) };

contextBridge.exposeInMainWorld('dataportalDesktop', bridge);
