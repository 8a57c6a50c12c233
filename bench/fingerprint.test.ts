import { expect, test } from 'vitest';
import { createDatabase, missing } from '../test-support/index.ts';
import { isMySqlItself } from '../test-support/transfers.ts';
import { differences, fingerprint } from './fingerprint.ts';
import { loadShop } from './shop.ts';

// The shop is made with MariaDB's sequence engine.
test.skipIf(missing('mysql') || (await isMySqlItself()))(
  "the benchmark's check notices the smallest change to a copy",
  async () => {
    const shop = await createDatabase('mysql');
    await loadShop(shop, 0.001);
    const expected = await fingerprint(shop);
    expect(expected).toMatchObject({ 'order_lines count': '1500', 'foreign keys': '3', indexes: '4' });
    expect(await differences(shop, expected)).toEqual([]);

    await shop.exec(`
    UPDATE customers SET notes = '' WHERE id = 1;
    UPDATE products SET weight = weight * (1 + 2.3e-16) WHERE id = 1;
    UPDATE orders SET placed_at = placed_at + INTERVAL 1 MICROSECOND WHERE id = 600;
    ALTER TABLE orders DROP FOREIGN KEY orders_customer, DROP INDEX orders_placed_at;
    DELETE FROM order_lines LIMIT 1`);
    expect(await differences(shop, expected)).toEqual([
      'foreign keys',
      'indexes',
      'customers values',
      'products values',
      'orders values',
      'order_lines count',
      'order_lines values',
    ]);
  },
);
