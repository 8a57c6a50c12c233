// How text is kept from a spreadsheet's arithmetic in a CSV file, and how reading undoes that.

/** Text that starts with apostrophes before a formula gets one more too, so that guarding can be undone. */
const FORMULA = /^'*(\s*[=+\-@＝＋－＠]|[\t\r])/;
const NUMBER = /^[+-]?\d+(\.\d+)?$/;
/** Exports write `="0123"` so that a spreadsheet keeps the zero. */
const TEXT_FORMULA = /^="([^"]*(?:""[^"]*)*)"$/;

/** Whether a spreadsheet would run the text. */
export const isFormula = (text: string): boolean => FORMULA.test(text) && !NUMBER.test(text);

export function unguarded(text: string): string {
  return text.startsWith("'") && isFormula(text.slice(1)) ? text.slice(1) : text;
}

/** The text that a cell stands for. `isGuarded` says that its writer put apostrophes before formulas. */
export function unwrapped(text: string, isGuarded: boolean): string {
  return TEXT_FORMULA.exec(text)?.[1]?.replaceAll('""', '"') ?? (isGuarded ? unguarded(text) : text);
}
