import { readFileSync } from 'node:fs';
import type { TestDatabase } from '../test-support/index.ts';

export type ColumnKind = 'plain' | 'decimal' | 'double' | 'timestamp' | 'bytes';

export interface ShopTable {
  name: string;
  /** At scale 1. */
  rows: number;
  /** Its first column is an integer. */
  key: [string, ...string[]];
  columns: Record<string, ColumnKind>;
}

export const shopTables: ShopTable[] = [
  {
    name: 'customers',
    rows: 200_000,
    key: ['id'],
    columns: {
      id: 'plain',
      name: 'plain',
      email: 'plain',
      city: 'plain',
      born: 'plain',
      created_at: 'timestamp',
      notes: 'plain',
    },
  },
  {
    name: 'products',
    rows: 10_000,
    key: ['id'],
    columns: { id: 'plain', sku: 'plain', title: 'plain', price: 'decimal', weight: 'double', thumbnail: 'bytes' },
  },
  {
    name: 'orders',
    rows: 600_000,
    key: ['id'],
    columns: {
      id: 'plain',
      customer_id: 'plain',
      status: 'plain',
      placed_at: 'timestamp',
      total: 'decimal',
      address: 'plain',
      comment: 'plain',
    },
  },
  {
    name: 'order_lines',
    rows: 1_500_000,
    key: ['order_id', 'line_no'],
    columns: {
      order_id: 'plain',
      line_no: 'plain',
      product_id: 'plain',
      quantity: 'plain',
      unit_price: 'decimal',
      discount: 'double',
      ships_on: 'plain',
      label: 'plain',
    },
  },
];

/** Fills an empty MariaDB database with `scale` times the shop's rows. */
export async function loadShop(database: TestDatabase, scale: number): Promise<void> {
  let sql = readFileSync(new URL('shop.mysql.sql', import.meta.url), 'utf8');
  for (const { name, rows } of shopTables) sql = sql.replaceAll(`{${name}}`, String(Math.ceil(rows * scale)));
  // Checking the keys of a larger shop would take many minutes in MariaDB's default cache.
  if (scale > 1) sql = `SET foreign_key_checks = 0; ${sql}`;
  await database.exec(`${sql} ANALYZE TABLE ${shopTables.map(({ name }) => name).join(', ')};`);
}
