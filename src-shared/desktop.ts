export interface PickFileOptions {
  title?: string;
  /** Asks for a file to write, which need not exist yet. */
  save?: boolean;
  /** Asks for a folder instead. */
  folder?: boolean;
  /** The kind of file that is offered first. Its endings have no dot. */
  kind?: { name: string; extensions: string[] };
}

/** What the Electron shell adds to the page. */
export interface DesktopBridge {
  /** Shows the system's file dialog. Gives the chosen path, or undefined when the user cancels. */
  pickFile(options: PickFileOptions): Promise<string | undefined>;
}

declare global {
  interface Window {
    /** Absent in a browser. */
    dataportalDesktop?: DesktopBridge;
  }
}
