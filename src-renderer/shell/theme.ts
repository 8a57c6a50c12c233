import { alpha, createTheme, darken, type CSSVariablesResolver, type MantineColorsTuple } from '@mantine/core';

/** A cool grey for the dark theme, from text (0) to canvas (9). */
// oxfmt-ignore
const dark: MantineColorsTuple = [
  '#e4e7ee', '#c5cad6', '#a3abbc', '#8f98ab', '#3a4152', '#2d3341', '#242935', '#1b1f29', '#161922', '#11131a',
];

const defaults = (defaultProps: object): { defaultProps: object } => ({ defaultProps });
const closeButtonProps = { 'aria-label': 'Close' };

/** A dense theme: `sm`, every component's default size, is 13px text in 32px controls (see global.css). */
export const theme = createTheme({
  fontFamily: "'Inter Variable', system-ui, sans-serif",
  fontSizes: { xs: '0.75rem', sm: '0.8125rem', md: '0.875rem', lg: '1rem', xl: '1.25rem' },
  headings: { fontWeight: '600' },
  colors: { dark },
  black: '#1a1f2c',
  primaryColor: 'indigo',
  primaryShade: 8,
  defaultRadius: 6,
  cursorType: 'pointer',
  respectReducedMotion: true,
  components: {
    Badge: defaults({ variant: 'light', radius: 'sm', tt: 'none', fw: 600 }),
    Checkbox: defaults({ radius: 4 }),
    Fieldset: defaults({ p: 'sm', mx: 0, miw: 0 }),
    InputWrapper: defaults({ inputWrapperOrder: ['label', 'input', 'description', 'error'] }),
    Notification: defaults({ withBorder: true, closeButtonProps }),
    NumberInput: defaults({ hideControls: true }),
    Select: defaults({ allowDeselect: false, checkIconPosition: 'right' }),
    Text: defaults({ size: 'sm' }),
    Tooltip: defaults({
      openDelay: 300,
      multiline: true,
      maw: 320,
      events: { hover: true, focus: true, touch: false },
    }),
  },
});

/** Mantine's own shades are too faint for WCAG AA. With these, any colour passes as text, tint or fill in both themes. */
export const cssVariables: CSSVariablesResolver = ({ colors }) => {
  const light: Record<string, string> = {
    '--canvas': '#f4f5f8',
    '--line': '#e2e5ec',
    '--control-line': '#8b93a5',
    '--subtle': '#f8f9fb',
    '--mantine-color-default-border': '#cdd2dc',
    '--mantine-color-dimmed': '#596275',
    '--mantine-color-placeholder': '#6d7587',
    '--mantine-color-error': colors.red[9],
    '--mantine-color-anchor': colors.indigo[8],
  };
  const night: Record<string, string> = {
    '--canvas': dark[9],
    '--line': dark[5],
    '--control-line': '#6d7587',
    '--subtle': dark[8],
    '--mantine-color-error': colors.red[4],
  };
  for (const name of ['indigo', 'blue', 'teal', 'green', 'yellow', 'orange', 'red', 'gray'] as const) {
    const shades = colors[name];
    const deep = { indigo: shades[8], gray: shades[7], yellow: darken(shades[9], 0.35) }[name as string];
    const strong = deep ?? darken(shades[9], 0.15);
    const set = (scheme: Record<string, string>, values: Record<string, string>): void => {
      const all = { filled: strong, 'filled-hover': darken(strong, 0.12), ...values };
      for (const [part, value] of Object.entries(all)) scheme[`--mantine-color-${name}-${part}`] = value;
    };
    const tint = shades[name === 'gray' ? 1 : 0];
    set(light, {
      text: strong,
      outline: strong,
      'light-color': strong,
      light: tint,
      'light-hover': darken(tint, 0.03),
    });
    set(night, {
      text: shades[3],
      outline: shades[3],
      'light-color': shades[2],
      light: alpha(shades[6], 0.16),
      'light-hover': alpha(shades[6], 0.24),
    });
  }
  return { variables: {}, light, dark: night };
};
