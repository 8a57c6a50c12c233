import { useVirtualizer } from '@tanstack/react-virtual';
import {
  useEffect,
  useEffectEvent,
  useId,
  useRef,
  useState,
  type KeyboardEvent,
  type MouseEvent,
  type ReactNode,
} from 'react';
import classes from './Grid.module.css';
import { select, type SelectionMode } from './selection.ts';

export interface GridColumn<Row> {
  header?: ReactNode;
  /** A CSS grid track. Default: an equal share of what is left. */
  width?: string;
  align?: 'end';
  /** A control takes `tabIndex`, so that Tab visits the current row's controls and no others. */
  cell: (row: Row, tabIndex: 0 | -1) => ReactNode;
}

interface GridProps<Row> {
  label: string;
  rows: Row[];
  keyOf: (row: Row) => string;
  columns: GridColumn<Row>[];
  rowHeight?: number;
  selection?: { mode: SelectionMode; keys: string[]; onChange: (keys: string[]) => void };
  /** A double click, or Enter. */
  onOpen?: (row: Row) => void;
  /** What other keys do to the current row, by `KeyboardEvent.key`. */
  shortcuts?: Record<string, (row: Row) => void>;
}

const HEADER_HEIGHT = 30;
const PAGE_ROWS = 10;

/** A list or table of any length, of which only the rows in sight are drawn. It fills a flex column. */
export function Grid<Row>(props: GridProps<Row>): ReactNode {
  const { label, rows, keyOf, columns, rowHeight = 32, selection, onOpen, shortcuts } = props;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const keys = rows.map(keyOf);
  const indexOf = (key: string | undefined): number => Math.max(0, keys.indexOf(key ?? ''));
  // A row that the owner selects becomes the current one, and comes into sight.
  const only = selection?.mode !== 'toggle' && selection?.keys.length === 1 ? selection.keys[0] : undefined;
  const [place, setPlace] = useState({ only, key: only, anchor: only });
  if (only !== undefined && only !== place.only) setPlace({ only, key: only, anchor: only });
  const current = indexOf(place.key);
  const headerRows = columns.some(({ header }) => header !== undefined) ? 1 : 0;
  // eslint-disable-next-line react-hooks/incompatible-library -- nothing that it returns is memoised
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    paddingStart: headerRows * HEADER_HEIGHT,
    scrollPaddingStart: headerRows * HEADER_HEIGHT,
    overscan: 8,
  });
  const selected = new Set(selection?.keys);
  const reveal = useEffectEvent(() => virtual.scrollToIndex(indexOf(only)));
  useEffect(() => {
    if (only !== undefined) reveal();
  }, [only]);

  const go = (index: number, event: MouseEvent | KeyboardEvent, selects: boolean): void => {
    const anchor = event.shiftKey ? indexOf(place.anchor) : index;
    setPlace({ only, key: keys[index], anchor: keys[anchor] });
    const gesture = { index, anchor, ctrl: event.ctrlKey || event.metaKey, shift: event.shiftKey };
    if (selects) selection?.onChange(select(selection.mode, keys, selection.keys, gesture));
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const row = rows[current];
    if (event.target !== event.currentTarget || row === undefined) return;
    const { key, shiftKey } = event;
    const ctrl = event.ctrlKey || event.metaKey;
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: PAGE_ROWS,
      PageUp: -PAGE_ROWS,
      End: Infinity,
      Home: -Infinity,
    };
    if (key in steps) {
      const index = Math.max(0, Math.min(rows.length - 1, current + steps[key as keyof typeof steps]));
      go(index, event, shiftKey || !(ctrl || selection?.mode === 'toggle'));
      virtual.scrollToIndex(index);
    } else if (key === ' ' && selection) go(current, event, true);
    else if (key === 'a' && ctrl && selection && selection.mode !== 'single') selection.onChange(keys);
    else if (key === 'Enter' && !ctrl && onOpen) onOpen(row);
    else if (shortcuts?.[key]) shortcuts[key](row);
    else return;
    event.preventDefault();
  };

  const items = virtual.getVirtualItems();
  const gridTemplateColumns = columns.map(({ width = 'minmax(0, 1fr)' }) => width).join(' ');
  return (
    <div
      ref={scroller}
      role="grid"
      tabIndex={0}
      className={classes.grid}
      aria-label={label}
      aria-rowcount={rows.length + headerRows}
      aria-multiselectable={selection && selection.mode !== 'single'}
      aria-activedescendant={items.some(({ index }) => index === current) ? `${id}-${current}` : undefined}
      onKeyDown={onKeyDown}
    >
      <div role="rowgroup" style={{ position: 'relative', height: virtual.getTotalSize() }}>
        {headerRows > 0 && (
          <div
            role="row"
            aria-rowindex={1}
            className={classes.header}
            style={{ gridTemplateColumns, height: HEADER_HEIGHT }}
          >
            {columns.map(({ header, align }, column) => (
              <div key={column} role={header ? 'columnheader' : 'gridcell'} className={classes.cell} data-align={align}>
                {header}
              </div>
            ))}
          </div>
        )}
        {items.map(({ index, start }) => {
          const row = rows[index] as Row;
          return (
            <div
              key={keyOf(row)}
              id={`${id}-${index}`}
              role="row"
              className={classes.row}
              style={{ gridTemplateColumns, height: rowHeight, top: start }}
              aria-rowindex={index + headerRows + 1}
              aria-selected={selection && selected.has(keyOf(row))}
              data-current={index === current || undefined}
              onClick={(event) => go(index, event, true)}
              onDoubleClick={({ target }) => !(target as Element).closest('button, input, label') && onOpen?.(row)}
            >
              {columns.map(({ cell, align }, column) => (
                <div key={column} role="gridcell" className={classes.cell} data-align={align}>
                  {cell(row, index === current ? 0 : -1)}
                </div>
              ))}
            </div>
          );
        })}
      </div>
    </div>
  );
}
