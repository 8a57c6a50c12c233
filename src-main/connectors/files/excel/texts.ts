import type { Handlers } from './parts.ts';

/** XML reads a line's end as a line feed. What XML cannot hold, a carriage return too, is spelt like `_x000D_`. */
export function unescaped(text: string): string {
  if (!text.includes('_x') && !text.includes('\r')) return text;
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
export class RichText implements Handlers {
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
