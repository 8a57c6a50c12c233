// The desktop app starts here, from a clone and from an installer: Electron takes index.js when package.json has no
// "main". It has none because npm would pack that file, and nothing in the package can run it.
import './dist/desktop.js';
