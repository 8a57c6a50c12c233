export const nameStyles = ['lower', 'snake'] as const;
export type NameStyle = (typeof nameStyles)[number];

/** Between `order` and `Id`, and between `HTTP` and `Server`. The plural of an acronym, as in `URLs`, is one word. */
const WORD_BOUNDARY = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}(?!s(?!\p{Ll}))\p{Ll})/gu;

function snakeCase(name: string): string {
  const pieces = name.split(/[^\p{L}\p{M}\p{N}_]+/u).filter(Boolean);
  // A name of signs alone, such as "%", has no words to join.
  return pieces.length === 0 ? name : pieces.join('_').replace(WORD_BOUNDARY, '_').toLowerCase();
}

/** A source's name for a schema, table, column, index or key, in the style that the transfer asks for. */
export function styledName(name: string, style: NameStyle | undefined): string {
  if (style === 'snake') return snakeCase(name);
  return style === 'lower' ? name.toLowerCase() : name;
}
