import type { WorkbookParts } from './parts.ts';
import { takePlainTexts } from './plain-xml.ts';
import { RichText } from './texts.ts';

const TEXTS_PER_PAGE = 1024;

/** The texts that cells refer to by number. They are kept as bytes, which take a fraction of the room of strings. */
export async function readSharedTexts(parts: WorkbookParts, part?: string): Promise<(index: number) => string> {
  const pages: { bytes: Buffer; ends: Uint32Array }[] = [];
  const [rich, waiting] = [new RichText(), [] as string[]];
  function turnPage(): void {
    const texts = waiting.splice(0).map((text) => Buffer.from(text));
    let end = 0;
    pages.push({ bytes: Buffer.concat(texts), ends: Uint32Array.from(texts, ({ length }) => (end += length)) });
  }
  function add(text: string): void {
    if (waiting.push(text) === TEXTS_PER_PAGE) turnPage();
  }
  if (part)
    await parts.read(part, {
      open: (name) => rich.open(name),
      close(name, text) {
        if (name !== 'si') rich.close(name, text);
        else add(rich.take());
      },
      shortcut: { element: 'si', take: (xml, at) => takePlainTexts(xml, at, add) },
    });
  turnPage();
  return (index) => {
    const [page, at] = [pages[Math.floor(index / TEXTS_PER_PAGE)], index % TEXTS_PER_PAGE];
    if (page?.ends[at] === undefined) throw new Error(`The text ${index} is missing.`);
    return page.bytes.toString('utf8', page.ends[at - 1] ?? 0, page.ends[at]);
  };
}
