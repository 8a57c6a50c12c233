import { routes } from './harness.ts';
import { reference, route } from './suite.ts';

for (const [from, to] of routes) route(reference(from), reference(to));
