/** The page's only call to the shell. */
export const PICK_FILE = 'dataportal:pick-file';
