import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { anyText } from '../../../../test-support/values.ts';
import { dialect as mysql } from '../../databases/mysql/dialect.ts';
import { dialectIn } from '../../databases/postgres/dialect.ts';
import { dialect as sqlite } from '../../databases/sqlite/dialect.ts';
import { splitAtCommas, textOf, tokenize, unquoted } from './lexer.ts';

const postgres = dialectIn('public');
const runs = { seed: 1, numRuns: 1000 };

describe.each(Object.entries({ postgres, mysql, sqlite }))('%s', (_, dialect) => {
  test("the tokens add up to the SQL, unless a quote isn't closed", () => {
    const pieces = fc.constantFrom(...'\'"`\\[]$#;(),\n e1'.split(''), '--', '/*', '*/', '$a$', '::');
    fc.assert(
      fc.property(fc.string({ unit: pieces, maxLength: 30 }), (sql) => {
        let texts;
        try {
          texts = tokenize(sql, dialect.syntax).map(({ text }) => text);
        } catch (error) {
          expect((error as Error).message).toMatch(/never closes/);
          return;
        }
        expect(texts.join('')).toBe(sql);
      }),
      runs,
    );
  });

  test('any name or text, once quoted, is one token', () => {
    fc.assert(
      fc.property(anyText(), (text) => {
        const parts = [dialect.name(text), dialect.literal(text, { kind: 'text' }), 'f(1, 2)'];
        const tokens = tokenize(parts.join(), dialect.syntax);
        expect([tokens[0]?.kind, tokens[2]?.kind, unquoted(tokens[0]!)]).toEqual(['name', 'string', text]);
        expect(splitAtCommas(tokens).map(textOf)).toEqual(parts);
      }),
      runs,
    );
  });
});

test.each([
  [postgres, String.raw`E'\';' '\' $a$ $$ ; $a$ /* /* ; */ ; */`, ['string', 'string', 'string', 'comment']],
  [
    mysql,
    String.raw`'\';' "\";" /* /* */ --1 # ;`,
    ['string', 'string', 'comment', 'symbol', 'symbol', 'word', 'comment'],
  ],
  [sqlite, String.raw`'\' [a";] --;`, ['string', 'name', 'comment']],
])("each vendor's own quotes and comments are known (%#)", ({ syntax }, sql, kinds) => {
  expect(tokenize(sql, syntax).flatMap(({ kind }) => (kind === 'space' ? [] : [kind]))).toEqual(kinds);
});
