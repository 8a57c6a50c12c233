import { shopTables } from './shop.ts';

/**
 * Small transactions on the shop, in SQL that PostgreSQL, MariaDB and SQLite all run. Each adds an order with two lines
 * and edits a customer and an older order. Every tenth deletes an order. `first` continues after an earlier call.
 */
export function shopChanges(count: number, first = 1, scale = 1): string {
  const [customers = 0, products = 0, orders = 0] = shopTables.map(({ rows }) => Math.ceil(rows * scale));
  // Orders are deleted from the first sixth, and edited in the rest.
  const spared = Math.ceil(orders / 6);
  return Array.from({ length: count }, (_, at) => {
    const n = first + at;
    const [id, customer] = [orders + n, 1 + ((n * 7919) % customers)];
    const line = (number: number) =>
      `INSERT INTO order_lines VALUES (${id}, ${number}, ${1 + ((n * 31 + number) % products)}, ${number}, 9.99, NULL, '2026-01-02', 'lot-${n}');`;
    return [
      'BEGIN;',
      `INSERT INTO orders VALUES (${id}, ${customer}, 'new', '2026-01-01 10:00:00.000123', ${n % 900}.25, '${n} Mill Lane', NULL);`,
      line(1),
      line(2),
      `UPDATE customers SET city = 'Town ${n}' WHERE id = ${customer};`,
      `UPDATE orders SET status = 's${n}' WHERE id = ${spared + 1 + ((n * 104_729) % (orders - spared))};`,
      n % 10 === 0
        ? `DELETE FROM order_lines WHERE order_id = ${n / 10}; DELETE FROM orders WHERE id = ${n / 10};`
        : '',
      'COMMIT;',
    ].join(' ');
  }).join('\n');
}
