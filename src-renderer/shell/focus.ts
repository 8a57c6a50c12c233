/** A busy button is disabled, and so loses the focus. This gives it back afterwards, unless it has moved on. */
export function keepFocusOnBusyButtons(): void {
  let last: HTMLElement | undefined;
  addEventListener('focusin', ({ target }) => (last = target as HTMLElement));
  new MutationObserver((changes) => {
    if (document.activeElement === document.body && changes.some(({ target }) => target === last))
      last?.focus({ preventScroll: true });
  }).observe(document.body, { subtree: true, attributeFilter: ['data-loading'] });
}
