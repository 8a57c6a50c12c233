/** ODBC's connection strings, which unlike ADO.NET's quote a value with braces and double a closing one. */

export function attributesOf(text: string): [string, string][] {
  return [...text.matchAll(/(?:^|;)\s*([^=;]+)=\s*(?:\{((?:[^}]|\}\})*)\}\s*(?=;|$)|([^;]*))/g)].map(
    ([, key = '', quoted, plain = '']) => [key.trim(), quoted?.replaceAll('}}', '}') ?? plain.trim()],
  );
}

export type Attribute = [key: string, value: string | undefined];

/** Attributes without a value are left out. Some drivers keep the braces, so only values that need them get them. */
export function joined(attributes: Attribute[]): string {
  const spelt = (value: string): string => (/[;{}]|^\s|\s$/.test(value) ? `{${value.replaceAll('}', '}}')}}` : value);
  return attributes.flatMap(([key, value]) => (value === undefined ? [] : `${key}=${spelt(value)}`)).join(';');
}

/** The attributes that say where the data is. */
const PLACE_KEY = /^(dsn|filedsn|driver|server(name)?|host(name)?|system|port|database|dbname|dbq|data source)$/i;

export function addressOf(connectionString: string): string {
  const place = attributesOf(connectionString).filter(([key]) => PLACE_KEY.test(key));
  return `odbc:${joined(place.map(([key, value]): [string, string] => [key.toLowerCase(), value]).sort())}`;
}
