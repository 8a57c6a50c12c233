import { SUBMISSION_FIELD } from '../protocol.ts';

/** The pages work without it. It shows only the chosen definition's parameters, and follows a run without reloading. */
export const script = `
const definitions = document.querySelector('select[name=TransferDef]');
function showDeclared() {
  const wanted = (definitions.selectedOptions[0]?.dataset.declares ?? '').split(' ');
  for (const field of document.querySelectorAll('[data-declared]'))
    field.hidden = field.querySelector('input').disabled = !wanted.includes(field.dataset.declared);
}
if (definitions) {
  definitions.addEventListener('change', showDeclared);
  addEventListener('pageshow', showDeclared);
}

// A form that Back brings out of the browser's memory is a new submission.
addEventListener('pageshow', ({ persisted }) => {
  for (const field of persisted ? document.getElementsByName('${SUBMISSION_FIELD}') : [])
    field.value = crypto.getRandomValues(new Uint32Array(4)).join('-');
});

(async () => {
  let url;
  while ((url = document.querySelector('[data-follow]')?.dataset.follow)) {
    try {
      const response = await fetch(url + '?Wait=1', { headers: { accept: 'text/html' } });
      const page = new DOMParser().parseFromString(await response.text(), 'text/html');
      if (!response.ok) return location.replace(url);
      for (const part of document.querySelectorAll('[data-live]')) {
        const { innerHTML } = page.getElementById(part.id);
        if (part.innerHTML !== innerHTML) part.innerHTML = innerHTML;
      }
      document.title = page.title;
    } catch {
      document.getElementById('outcome').innerHTML =
        '<div class="notice wary"><strong>No connection</strong>The listener does not answer. This page keeps trying.</div>';
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
})();
`;
