/** The window's colours and measures, in a page that needs neither its scripts nor its token. */
export const style = `
:root {
  color-scheme: light dark;
  --canvas: #f4f5f8; --card: #fff; --subtle: #f8f9fb; --line: #e2e5ec; --edge: #cdd2dc;
  --text: #1a1f2c; --dimmed: #596275; --fill: #3b5bdb; --accent: #3b5bdb;
  --good: #076c4d; --bad: #ab2424; --wary: #964d00;
}
@media (prefers-color-scheme: dark) {
  :root {
    --canvas: #11131a; --card: #1b1f29; --subtle: #161922; --line: #2d3341; --edge: #3a4152;
    --text: #e4e7ee; --dimmed: #a3abbc; --accent: #91a7ff;
    --good: #63e6be; --bad: #ffa8a8; --wary: #ffe066;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; background: var(--canvas); color: var(--text); font: 14px/1.5 Inter, system-ui, sans-serif; }
header { display: flex; align-items: center; gap: 8px; padding: 10px 16px; background: var(--card); border-bottom: 1px solid var(--line); }
h1 { margin: 0; font-size: 16px; font-weight: 600; }
h1 span { margin-left: 6px; color: var(--dimmed); font-weight: 400; }
main { display: grid; grid-template-columns: minmax(0, 1fr); gap: 12px; max-width: 920px; margin: auto; padding: 12px; overflow-wrap: anywhere; }
section { padding: 14px 16px 16px; background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
h2 { margin: 0; font-size: 15px; font-weight: 600; }
h3 { margin: 14px 0 0; font-size: 13px; font-weight: 600; }
p { margin: 4px 0 0; }
a { color: var(--accent); }
small, .hint { color: var(--dimmed); font-size: 12px; }
code, pre { font: 12px/1.6 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
pre { margin: 8px 0; padding: 8px 10px; white-space: pre-wrap; background: var(--subtle); border: 1px solid var(--line); border-radius: 6px; }
fieldset { min-width: 0; margin: 14px 0 0; padding: 0; border: 0; }
legend { width: 100%; padding: 0 0 4px; color: var(--accent); font-weight: 600; border-bottom: 1px solid var(--line); }
.fields { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(250px, 100%), 1fr)); gap: 10px 14px; margin-top: 10px; }
label { display: block; font-size: 12px; font-weight: 600; }
label code { color: var(--dimmed); font-weight: 400; }
label b { color: var(--bad); }
small { display: block; line-height: 1.35; }
input, select, button { height: 34px; padding: 0 10px; color: inherit; font: inherit; background: var(--card); border: 1px solid var(--edge); border-radius: 6px; }
input, select { width: 100%; margin: 3px 0; }
::placeholder { color: var(--dimmed); }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }
button { margin-top: 14px; padding: 0 18px; font-weight: 600; cursor: pointer; }
button.main { color: #fff; background: var(--fill); border-color: var(--fill); }
button:hover { filter: brightness(0.94); }
button:disabled { opacity: 0.5; cursor: default; }
.notice { --tone: var(--accent); padding: 10px 12px; border-left: 4px solid var(--tone); border-radius: 6px; background: color-mix(in srgb, var(--tone) 9%, var(--card)); }
.notice strong { display: block; color: var(--tone); font-size: 15px; }
.notice.good { --tone: var(--good); }
.notice.bad { --tone: var(--bad); }
.notice.wary { --tone: var(--wary); }
section .notice { margin-top: 10px; }
table { width: 100%; margin-top: 8px; border-collapse: collapse; table-layout: fixed; }
th, td { padding: 5px 8px 5px 0; text-align: left; vertical-align: top; border-bottom: 1px solid var(--line); }
th { color: var(--dimmed); font-size: 12px; font-weight: 600; }
.wide { overflow-x: auto; }
.wide table { min-width: 520px; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
progress { width: 100%; accent-color: var(--fill); }
ul { margin: 8px 0 0; padding-left: 18px; }
@media (pointer: coarse) { input, select, button { height: 44px; font-size: 16px; } }
`;
