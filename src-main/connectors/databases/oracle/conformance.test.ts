import { lacksOracle, oracleSchemas, oracleServer } from '../../../../test-support/oracle.ts';
import { type Subject, conformance, reference, route } from '../../kit/conformance/suite.ts';

const subject: Subject = {
  label: oracleServer ? 'Oracle' : "H2's Oracle mode",
  skip: lacksOracle,
  create: oracleSchemas(),
  // The empty string becomes NULL, and a DATE comes back with its time of day. oracle.test.ts has both.
  // H2 counts a character outside the basic plane twice.
  holds: (kind, value) => value !== '' && kind !== 'date' && (Boolean(oracleServer) || !value.startsWith('😀')),
  lacks: ['quotes in names', 'update actions'],
};

if (oracleServer) conformance(subject);
else {
  route(reference('postgres'), subject);
  route(subject, subject);
}
