/** The server notes the second of each table's last commit. That only ever asks for another comparison. */
import type { EditWatcher } from '../../../engine/sync/edits.ts';
import type { MySession } from './session.ts';

const UPDATES = `
  SELECT table_name, unix_timestamp(update_time) FROM information_schema.tables
  WHERE table_schema = database() AND update_time IS NOT NULL`;

export function editWatcher(session: MySession): EditWatcher {
  return {
    async watch() {
      const [[since] = []] = await session.arrays('SELECT unix_timestamp()');
      return async (tables) => {
        const updated = (await session.arrays(UPDATES)).filter(([, time]) => Number(time) >= Number(since));
        return tables.map(({ table }) => updated.some(([name]) => String(name) === table.name));
      };
    },
  };
}
