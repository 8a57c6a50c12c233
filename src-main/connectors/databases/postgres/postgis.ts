/** Turns shapes that come as an SRID and well-known binary into PostGIS's own spelling of them. */
import type { Column, Table } from '../../../../src-shared/schema.ts';
import type { Converter } from '../../../engine/values/convert.ts';

const SPATIAL_TYPE = /^(?:.+\.)?(geometry|geography)\s*(?:\(\s*\w+\s*(?:,\s*(\d+)\s*)?\))?$/i;

/** https://postgis.net/docs/using_postgis_dbmanagement.html#EWKB_EWKT */
const HAS_SRID = 0x20000000;
const LITTLE_ENDIAN = 1;
const [POINT, LINE, POLYGON] = [1, 2, 3];
const WGS_84 = 4326;
/** The server puts another number in the place of a greater one. */
const GREATEST_SRID = 999_999;

/** Whether every point is a longitude and a latitude. A geography column would move the others without an error. */
function liesOnEarth(wkb: Buffer): boolean {
  let at = 0;
  const count = (): number => wkb.readUInt32LE((at += 4) - 4);
  const all = (test: () => boolean): boolean => {
    for (let left = count(); left > 0; left--) if (!test()) return false;
    return true;
  };
  const within = (degrees: number): boolean => Math.abs(wkb.readDoubleLE((at += 8) - 8)) <= degrees;
  const point = (): boolean => within(180) && within(90);
  const shape = (): boolean => {
    at++;
    const kind = count();
    if (kind === POINT) return point();
    return all(kind === LINE ? point : kind === POLYGON ? () => all(point) : shape);
  };
  return shape();
}

/** A shape without an SRID gets that of its column, as the server would give it. */
export function toPostGis(to: Column, from: Column): Converter | undefined {
  const [, kind, declared] = (from.spatial && SPATIAL_TYPE.exec(to.native.trim())) || [];
  if (kind === undefined) return undefined;
  const isGeography = kind.toLowerCase() === 'geography';
  const columnSrid = Number(declared ?? 0) || (isGeography && to.native.includes('(') ? WGS_84 : 0);
  return (value) => {
    const bytes = Buffer.from(value.slice(2), 'hex');
    if (bytes.length < 13 || bytes[4] !== LITTLE_ENDIAN) return { cause: 'is not a shape' };
    const srid = bytes.readUInt32LE(0) || columnSrid || (isGeography ? WGS_84 : 0);
    if (srid > GREATEST_SRID || (columnSrid !== 0 && srid !== columnSrid)) return { cause: `has the SRID ${srid}` };
    const wkb = bytes.subarray(4);
    if (isGeography && !liesOnEarth(wkb)) return { cause: 'has a point that is no longitude and latitude' };
    if (srid === 0) return wkb.toString('hex').toUpperCase();
    // The SRID moves from before the byte order and the kind to after them.
    const kindNumber = wkb.readUInt32LE(1);
    bytes[0] = LITTLE_ENDIAN;
    bytes.writeUInt32LE(kindNumber + HAS_SRID, 1);
    bytes.writeUInt32LE(srid, 5);
    return bytes.toString('hex').toUpperCase();
  };
}

/** A table that a rule gave a spatial column needs the extension, which a new database lacks. */
export function needPostGis(table: Table, schema: string): void {
  const isSpatial = ({ native }: Column): boolean => !native.includes('.') && SPATIAL_TYPE.test(native.trim());
  if (table.columns.some(isSpatial))
    table.needs = [{ kind: 'extension', schema, name: 'postgis', sql: '' }, ...(table.needs ?? [])];
}
