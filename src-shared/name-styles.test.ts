import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nameStyles, styledName } from './name-styles.ts';

test.each([
  ['OrderDetails', 'order_details'],
  ['Order Details', 'order_details'],
  ['customerID', 'customer_id'],
  ['HTTPServer', 'http_server'],
  ['imageURLs', 'image_urls'],
  ['URLsSeen', 'urls_seen'],
  ['Address2Line', 'address2_line'],
  ['IFK_AlbumArtistId', 'ifk_album_artist_id'],
  ['ORDER_LINES', 'order_lines'],
  ['Price (€/kg)', 'price_kg'],
  ['ÄrgerÜberAlles', 'ärger_über_alles'],
  ['_private__name', '_private__name'],
  ['%', '%'],
])('%s is %s in snake case', (name, expected) => {
  expect(styledName(name, 'snake')).toBe(expected);
});

test('a style never empties a name, and changes nothing the second time', () => {
  fc.assert(
    fc.property(fc.string({ minLength: 1, unit: 'grapheme' }), fc.constantFrom(...nameStyles), (name, style) => {
      const once = styledName(name, style);
      expect([once === '', styledName(once, style)]).toEqual([false, once]);
    }),
    { seed: 18 },
  );
});
