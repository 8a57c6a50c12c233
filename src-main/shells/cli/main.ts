#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { runProgram } from './program.ts';

// A transfer keeps the cores busy, so the garbage collector would wait for its helper threads longer than their work
// takes. V8 reads these two flags anew at each collection, which makes them safe to set after its start.
setFlagsFromString('--no-parallel-scavenge --no-concurrent-array-buffer-sweeping');

// A reader that has had enough, such as `head`, must not end a transfer that is under way.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

await runProgram(process.argv.slice(2));
