import type { DefinitionView } from '../../src-shared/definitions.ts';
import type { Endpoint } from '../../src-shared/endpoint.ts';
import { differ, ownValue } from '../../src-shared/objects.ts';
import type { Plain, Schedule } from '../../src-shared/schedules.ts';
import type { TableShape, Transfer } from '../../src-shared/transfer.ts';
import { blankDatabase, PORTAL } from '../parts/connectors.ts';
import { createState } from '../parts/state.ts';

/** The fields of a schedule that the user has changed and not saved. An empty object starts a new schedule. */
export type ScheduleEdits = Partial<Omit<Schedule, 'when'> & { when: Plain | string }>;

/** The fields of the Transfers tab. `transfer` may be unfinished: `finished` checks it. */
export interface Draft {
  name: string;
  transfer: Transfer;
  /** The definition that the fields were loaded from or stored as. Its secrets serve where the fields have none. */
  stored?: DefinitionView;
  /** The fields as they were when they were last loaded, stored or cleared. Whatever differs from it is the user's work. */
  unedited: Transfer;
  /** What the definition has become elsewhere, while the fields have edits and the user has not chosen between the two. */
  changedElsewhere?: DefinitionView;
  scheduleEdits?: ScheduleEdits;
  /** The source whose tables were asked for. A source is never contacted while it is being typed. */
  listed?: Endpoint;
  /** The parameter values that were given last. */
  values: Record<string, string>;
  resetWatermarks: boolean;
  /** The run that TRANSFER NOW started last, and the ends that it had. */
  started?: Pick<Transfer, 'from' | 'to'> & { id: number };
  /** Counts the times that all the fields were replaced. */
  generation: number;
}

/** What a tab of the card under Source and Destination works on. */
export interface PanelProps {
  transfer: Transfer;
  edit: (changes: Partial<Transfer>) => void;
  /** The stored definition's name. Absent while the fields are not stored. */
  definition?: string;
}

export const blankTransfer: Transfer = { from: { connector: PORTAL, settings: {} }, to: blankDatabase };

export const draft = createState<Draft>({
  name: '',
  transfer: blankTransfer,
  unedited: blankTransfer,
  values: {},
  resetWatermarks: false,
  generation: 0,
});

/** Replaces all the fields, but for those that are `kept`. */
export function fill(transfer: Transfer, stored?: DefinitionView, kept?: Partial<Draft>): void {
  const listed = transfer === blankTransfer ? undefined : transfer.from;
  const generation = draft.get().generation + 1;
  draft.change({
    ...{ name: stored?.name ?? '', transfer, unedited: transfer, stored, changedElsewhere: undefined },
    ...{ listed, values: {}, resetWatermarks: false, scheduleEdits: undefined, generation },
    ...kept,
  });
}

export function hasEdits({ transfer, unedited }: Draft): boolean {
  return differ(transfer, unedited);
}

/** The sentence for `discarding`, if a schedule has edits. */
export function scheduleLoss(edits: ScheduleEdits = {}): string | false {
  return Object.keys(edits).length > 0 && 'The schedule has changes that are not saved.';
}

export function edit(changes: Partial<Transfer>): void {
  draft.change({ transfer: { ...draft.get().transfer, ...changes } });
}

export function shapeOf({ shapes }: Transfer, table: string): TableShape {
  return ownValue(shapes, table) ?? {};
}

export function editShape(table: string, changes: TableShape): void {
  const { transfer } = draft.get();
  edit({ shapes: { ...transfer.shapes, [table]: { ...shapeOf(transfer, table), ...changes } } });
}

/** The definition that the fields run as, and whose tables they may replace. Under another name they are not it. */
export function definitionOf({ name, stored }: Draft): string | undefined {
  return stored?.name === name.trim() ? stored.name : undefined;
}
