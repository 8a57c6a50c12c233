import { existsSync, renameSync } from 'node:fs';
import { sqliteDriver } from '../../platform/sqlite-driver.ts';

/** A tea shop of 5 tables and about 6,000 rows, with keys, an index, decimals, dates and some non-ASCII text. */
const script = `
  create table categories (id integer primary key, name varchar(40) not null unique);
  create table products (
    id integer primary key,
    category_id integer not null references categories (id),
    name varchar(80) not null,
    price decimal(8, 2) not null,
    in_stock boolean not null default 1
  );
  create table stores (id integer primary key, city varchar(40) not null, opened date not null);
  create table orders (
    id integer primary key,
    store_id integer not null references stores (id),
    placed_at datetime not null,
    note text
  );
  create index orders_placed_at on orders (placed_at);
  create table order_lines (
    order_id integer not null references orders (id) on delete cascade,
    line integer not null,
    product_id integer not null references products (id),
    quantity integer not null,
    primary key (order_id, line)
  );

  create temporary table numbers as
    with recursive counting (n) as (select 1 union all select n + 1 from counting where n < 2000)
    select n from counting;
  insert into categories (name) values ('Black tea'), ('Green tea'), ('Oolong'), ('White tea'), ('Maté'), ('Rooibos');
  insert into products (category_id, name, price, in_stock)
    select id, name || ', ' || (50 * n) || ' g', 2.25 * n + 0.5 * id, (id + n) % 7 > 0
    from categories, numbers where n <= 8 order by id, n;
  insert into stores (city, opened) values
    ('Zürich', '2016-03-01'), ('São Paulo', '2017-09-15'), ('Kraków', '2018-05-20'), ('Nairobi', '2019-11-04'),
    ('東京', '2021-04-12'), ('Reykjavík', '2022-06-30'), ('Toronto', '2023-02-14');
  insert into orders
    select n, 1 + n * n % 97 % 7, datetime('2025-01-01 08:00:00', '+' || (n * 257) || ' minutes'),
      case when n % 13 = 0 then 'Gift wrap' end
    from numbers;
  insert into order_lines
    select id, n, 1 + (id * 31 + n * 17) % 48, 1 + (id + n) % 5
    from orders, numbers where n <= 3 and n <= 1 + id % 3;
`;

/** Generates the sample, unless the file is there. */
export function createSampleDatabase(file: string): void {
  if (existsSync(file)) return;
  const unfinished = `${file}.${process.pid}`;
  const db = new (sqliteDriver())(unfinished);
  try {
    db.exec(`begin; ${script} commit;`);
  } finally {
    db.close();
  }
  renameSync(unfinished, file);
}
