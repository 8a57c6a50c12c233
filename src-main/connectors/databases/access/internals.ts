/**
 * The only file that reaches into mdb-reader's private parts, which is why its version is pinned. They know the formats,
 * their encryption, usage maps and compressed text, and have no entry of their own, so they are loaded by path.
 * The library's tables are not used: they need the whole file in memory, lack indexes, change the file's bytes as they
 * read negative amounts and GUIDs, and misread dates before 1900, calculated columns and code pages.
 */
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

export interface Format {
  pageSize: number;
  dataPage: { recordCountOffset: number };
}

export interface ReaderModules {
  Database: new (
    head: Buffer,
    password: string,
  ) => { format: Format; getPage(page: 0): Buffer; getPassword(): string | null };
  createCodecHandler(header: Buffer, password: string): { decryptPage(bytes: Buffer, page: number): Buffer };
  findMapPages(map: Buffer, file: { format: Format; getPage(page: number): Buffer }): number[];
  uncompressText(bytes: Buffer, format: Format): string;
  decodeAttachmentFileData(bytes: Buffer): Buffer;
}

export async function loadModules(): Promise<ReaderModules> {
  const root = pathToFileURL(createRequire(import.meta.url).resolve('mdb-reader/package.json'));
  const names = ['Database', 'codec-handler/create', 'usage-map', 'unicodeCompression', 'data/complex/attachment'];
  const modules = names.map(
    (name) => import(new URL(`lib/node/${name}.js`, root).href) as Promise<Partial<ReaderModules>>,
  );
  return Object.assign({}, ...(await Promise.all(modules))) as ReaderModules;
}
