/**
 * Judges a guessed code page by the text that it gives. A wrong one makes words that no language has, such as `Çaðlayan`
 * for `Çağlayan`, or `Ma³gorzata` for `Małgorzata`.
 */

/** The letters beyond ASCII of each language that the Latin code pages serve. */
const ALPHABETS = [
  'àâæçéèêëîïôœùûüÿ', // French
  'áàâãçéêíóôõúüªº', // Portuguese
  'áàçéèíïñóòúüªº', // Spanish, Catalan
  'àèéìíîòóùú', // Italian
  'äöüßé', // German
  'áäéèëíïóöúü', // Dutch
  'åäæöøéèêóòôü', // Scandinavian
  'áæðéíóöúýþ', // Icelandic
  'äöõüšž', // Estonian, Finnish
  'ąćęłńóśźż', // Polish
  'áäčďéěíĺľňóôŕřšťúůýž', // Czech, Slovak
  'áéíóöőúüű', // Hungarian
  'čćđšž', // Croatian, Slovene
  'ăâîşţșț', // Romanian
  'âçğıîöşûü\u0307', // Turkish, whose İ is an i and a dot in lower case
  'āčēģīķļņšūž', // Latvian
  'ąčęėįšųūž', // Lithuanian
];
/** Vietnamese, which has too many letters to list. */
const UNJUDGED = 'windows-1258';
/** The detector's choice where nothing speaks for another. Any other takes `LEAST_EVIDENCE` characters. */
export const WESTERN = 'windows-1252';
const LEAST_EVIDENCE = 3;
/** Real files have a few odd words, such as formulas. A wrong code page spoils at least this part of them. */
const DOUBTFUL_SHARE = 1 / 3;

/** Letters and what is not ASCII, between the spaces, dashes and apostrophes that may part two words. */
const WORD = /(?:(?![\s–—’‘´·•…®™°µ×±])[A-Za-z\P{ASCII}])+/gu;
/** Western Europe's code page has Icelandic's ð, ý and þ where the Turkish one has ğ, ı and ş. Icelandic has accents too. */
const [TURKISH_TWINS, ICELANDIC_ONLY] = [/[ðýþ]/i, /[áæéíóú]/i];

function isOdd(word: string, hasTwins: boolean): boolean {
  if (!/[a-z]/i.test(word)) return /\p{sc=Latin}{4}/u.test(word);
  if (/[a-z](?![A-Z])\p{Lu}/u.test(word)) return true;
  if (/\p{Cc}|[a-z][^\p{L}\p{M}]+[a-z]|[a-z][\p{sc=Cyrillic}\p{sc=Hebrew}\p{sc=Arabic}]/iu.test(word)) return true;
  if (hasTwins && TURKISH_TWINS.test(word)) return true;
  const letters = word.toLowerCase().match(/(?![a-z])\p{sc=Latin}/gu) ?? [];
  return !ALPHABETS.some((alphabet) => letters.every((letter) => alphabet.includes(letter)));
}

/** A word that shows the guess to be doubtful, if it is. */
export function doubtfulWord(text: string, encoding: string): string | undefined {
  if (encoding === UNJUDGED) return undefined;
  const words = [...new Set(text.match(WORD))].filter((word) => /\P{ASCII}/u.test(word));
  if (encoding !== WESTERN && words.join('').replace(/\p{ASCII}/gu, '').length < LEAST_EVIDENCE) return words[0];
  const hasTwins = encoding === WESTERN && !ICELANDIC_ONLY.test(text);
  const odd = words.filter((word) => isOdd(word, hasTwins));
  return odd.length >= words.length * DOUBTFUL_SHARE ? odd[0] : undefined;
}
