import type { Handlers, WorkbookParts } from './parts.ts';

const TEXTS_PER_PAGE = 1024;

/** XML reads a line's end as a line feed. What XML cannot hold, a carriage return too, is spelt like `_x000D_`. */
export function unescaped(text: string): string {
  return text.replace(/\r\n|_x([\da-fA-F]{4})_/g, (_, code?: string) =>
    code ? String.fromCharCode(parseInt(code, 16)) : '\n',
  );
}

/** The inverse of `unescaped`. */
export function escaped(text: string): string {
  const spelt = (character: string): string =>
    `_x${character.charCodeAt(0).toString(16).padStart(4, '0').toUpperCase()}_`;
  return text.replace(/[^\t\n -\ufffd]|_(?=x[\da-fA-F]{4})/g, spelt);
}

/** Joins the runs of a formatted text, and leaves out its phonetic guides. */
export class RichText implements Required<Handlers> {
  private text = '';
  private isGuide = false;

  open(name: string): void {
    if (name === 'rPh') this.isGuide = true;
  }

  close(name: string, text: string): void {
    if (name === 'rPh') this.isGuide = false;
    else if (name === 't' && !this.isGuide) this.text += unescaped(text);
  }

  take(): string {
    const { text } = this;
    this.text = '';
    return text;
  }
}

/** The texts that cells refer to by number. They are kept as bytes, which take a fraction of the room of strings. */
export async function readSharedTexts(parts: WorkbookParts, part?: string): Promise<(index: number) => string> {
  const pages: { bytes: Buffer; ends: Uint32Array }[] = [];
  const [rich, waiting] = [new RichText(), [] as string[]];
  function turnPage(): void {
    const texts = waiting.splice(0).map((text) => Buffer.from(text));
    let end = 0;
    pages.push({ bytes: Buffer.concat(texts), ends: Uint32Array.from(texts, ({ length }) => (end += length)) });
  }
  if (part)
    await parts.read(part, {
      open: (name) => rich.open(name),
      close(name, text) {
        if (name !== 'si') rich.close(name, text);
        else if (waiting.push(rich.take()) === TEXTS_PER_PAGE) turnPage();
      },
    });
  turnPage();
  return (index) => {
    const [page, at] = [pages[Math.floor(index / TEXTS_PER_PAGE)], index % TEXTS_PER_PAGE];
    if (page?.ends[at] === undefined) throw new Error(`The text ${index} is missing.`);
    return page.bytes.toString('utf8', page.ends[at - 1] ?? 0, page.ends[at]);
  };
}
