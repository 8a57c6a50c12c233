/**
 * How the page reaches the service, whose router type is `AppRouter` in src-main/shells/api/router.ts.
 *
 * The window's link ends in `#token=…`, a part that browsers never send anywhere. The page moves the token into
 * sessionStorage, so that a reload works, and takes it out of the address bar. Calls are POSTs, so that no password
 * is ever in a URL, and carry the token as a bearer. EventSource cannot set headers, so there it is a query parameter.
 * Without the right token the answer is 401. An error's `data.failure` is its `Failure`.
 *
 * @example
 * splitLink({
 *   condition: (operation) => operation.type === 'subscription',
 *   true: httpSubscriptionLink({ url: `${API_PATH}?${TOKEN_NAME}=${token}` }),
 *   false: httpLink({ url: API_PATH, methodOverride: 'POST', headers: { authorization: `Bearer ${token}` } }),
 * });
 */
export const API_PATH = '/api';

export const TOKEN_NAME = 'token';

/** A call that carries this header acts once: a repeat with the same value gets the first call's answer. */
export const SUBMISSION_HEADER = 'idempotency-key';
