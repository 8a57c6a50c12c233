#!/usr/bin/env node
import { runProgram } from './program.ts';

// A reader that has had enough, such as `head`, must not end a transfer that is under way.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

await runProgram(process.argv.slice(2));
