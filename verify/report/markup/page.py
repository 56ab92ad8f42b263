"""A report as one HTML page that needs no other file and no network."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256

from verify.report.contents.document import Link
from verify.report.contents.report import TITLE, Report
from verify.report.contents.sections import sections
from verify.report.contents.summary import MEANINGS
from verify.report.markup.html import BADGE_STYLE, blocks_html, inline

_MOST_INSTANCES = 200
_STYLE = """
:root { color-scheme: light dark; --ink: #1c2128; --soft: #57606a; --paper: #fff;
  --panel: #f6f8fa; --rule: #d5dae0; --link: #0b5cad; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6eaee; --soft: #a0aab4; --paper: #14181d;
  --panel: #1e242b; --rule: #39424c; --link: #79b8ff; } }
* { box-sizing: border-box; }
[hidden] { display: none !important; }
@media screen { .out, .narrowed :is(.label, section > figure) { display: none; }
  .narrowed { min-height: 100vh; } #claims { overflow-anchor: none; } }
body { margin: 0 auto; max-width: 70rem; padding: 1rem 1rem 4rem; color: var(--ink);
  background: var(--paper); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { margin: .5rem 0; } h3 { margin: 2rem 0 .4rem; font-size: 1.25em; }
h4 { margin: 2rem 0 .3rem; font-size: 1.1em; } h2, h3, h4, .label { break-after: avoid; }
h2 { margin-top: 2.2rem; border-bottom: 1px solid var(--rule); }
a { color: var(--link); text-decoration: none; } a:hover { text-decoration: underline; }
nav, form { display: flex; flex-wrap: wrap; gap: .3rem 1.1rem; align-items: center; }
form { position: sticky; top: 0; z-index: 1; gap: .4rem; padding: .6rem 0;
  background: var(--paper); }
button, input { font: inherit; color: inherit; padding: .15rem .7rem; background: var(--panel);
  border: 1px solid var(--rule); border-radius: 1rem; }
input { flex: 1 1 8rem; min-width: 0; } button { cursor: pointer; }
button[aria-pressed=true] { background: var(--ink); color: var(--paper); }
#claims [id] { scroll-margin-top: 4rem; }
.table { overflow-x: auto; margin: .8rem 0; }
table { border-collapse: collapse; width: 100%; font-size: .93em; }
th, td { padding: .3rem .8rem .3rem 0; text-align: left; vertical-align: baseline;
  border-bottom: 1px solid var(--rule); }
th, dt, figcaption { color: var(--soft); }
th { font-weight: 600; } small, .label { color: var(--soft); }
.label { margin: .9rem 0 0; font-weight: 600; }
dl { display: grid; grid-template-columns: 8.5rem minmax(0, 1fr); gap: .2rem .8rem;
  align-items: baseline; }
dd { margin: 0; } dd:has(.wide), pre { overflow-x: auto; overflow-y: hidden; padding: 2px 0; }
.claim dl + dl, #refuted dl + dl { padding-top: .6rem; border-top: 1px solid var(--rule); }
math { font-size: 1.1em; font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", math; }
code, pre { font: .88em/1.45 ui-monospace, monospace; background: var(--panel); }
code { padding: .1rem .3rem; user-select: all; } pre { padding: .6rem; }
summary { cursor: pointer; }
.claim { margin: .5rem 0; padding: .5rem .9rem; border: 1px solid var(--rule); border-radius: 6px; }
.claim > summary > span:last-child { display: block; }
.claim details { margin: .3rem 0; } .claim details > summary { color: var(--link); }
.figures { display: flex; flex-wrap: wrap; gap: 0 1rem; }
figure { margin: .8rem 0; max-width: 100%; } .figures figure { display: grid; align-content: start;
  grid-template-columns: minmax(0, max-content); }
figure div { display: flex; flex-wrap: wrap; gap: .3rem; }
img { display: block; max-width: 100%; border-radius: 4px; }
figcaption { font-size: .9em; } .figures figcaption { width: 0; min-width: 100%; }
@media screen and (max-width: 40rem) { dl { display: block; }
  dt { margin-top: .4rem; font-size: .85em; } table:has(th:nth-child(4)) { min-width: 40rem; }
  p, dd, figcaption, summary > span { overflow: auto hidden; } form { position: static; } }
@media print { form, nav { display: none; } body { max-width: none; padding: 0; font-size: 9pt; }
  details::details-content { content-visibility: visible; display: block; }
  summary { list-style: none; break-after: avoid; } tr, figure, summary { break-inside: avoid; }
  .table, dd:has(.wide), pre { overflow: visible; } pre { white-space: pre-wrap; }
  td { overflow-wrap: anywhere; min-width: 3em; } th, td { padding: .1rem .4rem .1rem 0; }
  table:has(th:nth-child(6)) { font-size: .78em; } #general td { min-width: 7.5em; }
  .wide { zoom: .85; } td math { font-size: 1em; overflow-wrap: normal; }
  img { width: 7.6cm; }
  dl { grid-template-columns: 8.5em minmax(0, 1fr); gap: 0 .5em; margin: .4em 0; }
  .mark { border: 1px solid var(--soft); white-space: normal; } }
"""
# Each entry of the history holds its filter and its open cards. The browser keeps the position.
_SCRIPT = r"""
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const form = document.querySelector("form"), search = form.querySelector("input");
const list = document.getElementById("claims"), cards = all(".claim"), texts = new Map();
let verdict = "all";
const folded = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase()
  .replace(/([aou])e/g, "$1").replace(/\p{Pd}/gu, "-");
function matches(element, words) {
  if (words.length && !texts.has(element)) {
    const formulas = all(".formula", element).map(each => each.title);
    texts.set(element, folded([element.textContent, ...formulas].join(" ")));
  }
  return words.every(word => texts.get(element).includes(word));
}
function filter() {
  const words = folded(search.value).split(/\s+/).filter(Boolean);
  const narrowed = list.classList.toggle("narrowed", verdict !== "all" || words.length > 0);
  for (const button of all("button", form)) button.ariaPressed = String(button.value === verdict);
  for (const card of cards) {
    const shown = ["all", card.dataset.verdict].includes(verdict) && matches(card, words);
    card.classList.toggle("out", !shown);
  }
  for (const part of all("section", list).reverse()) {
    const bare = part.id.startsWith("result.") && !part.querySelector(".claim");
    const shown = bare ? verdict === "all" && matches(part, words)
      : part.querySelector(":scope > :is(.claim, section):not(.out)");
    part.classList.toggle("out", narrowed && !shown);
  }
  form.querySelector("output").value = all(".claim:not(.out)").length + " shown";
}
function remember() {
  const open = cards.filter(card => card.open).map(card => card.id);
  history.replaceState({verdict, words: search.value, open}, "");
}
function narrow() {
  const within = list.getBoundingClientRect().top < 0;
  filter();
  if (within) list.scrollIntoView();
  remember();
}
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.closest(".out")) { search.value = ""; verdict = "all"; }
  filter();
  if (target) { target.open = true; target.scrollIntoView(); }
  remember();
}
function arrive() {
  if (!history.state) return reveal();
  verdict = history.state.verdict;
  search.value = history.state.words;
  for (const id of history.state.open) document.getElementById(id)?.setAttribute("open", "");
  filter();
}
list.querySelector("h2").after(form);
form.hidden = false;
form.onsubmit = () => false;
for (const button of all("button", form)) {
  button.onclick = () => { verdict = button.value; narrow(); };
}
search.oninput = narrow;
document.onclick = event => {
  const link = event.target.closest("a");
  if (link) remember();
  if (link?.href === location.href) reveal();
};
let closed = [];
onbeforeprint = () => (closed = all("details:not([open])")).forEach(each => each.open = true);
onafterprint = () => closed.forEach(each => each.open = false);
onpopstate = arrive;
arrive();
"""


def _filters(report: Report) -> str:
    counts = Counter(outcome.status for outcome in report.outcomes)
    choices = [("all", len(report.outcomes)), *((status, counts[status]) for status in MEANINGS)]
    buttons = "".join(
        f'<button type="button" value="{name}">{name} {count}</button>' for name, count in choices
    )
    search = '<input type="search" placeholder="Search the claims" aria-label="Search the claims">'
    form = '<form hidden autocomplete="off" aria-label="Filter the claims">'
    return f"{form}{buttons}{search}<output></output></form>"


def page(report: Report) -> str:
    parts = sections(report, _MOST_INSTANCES)
    links = "".join(inline(Link(part.title, f"#{part.anchor}")) for part in parts)
    script = b64encode(sha256(_SCRIPT.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
        f"script-src 'sha256-{script}'"
    )
    return f"""<!DOCTYPE html>
<!-- generator: netproof -->
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{TITLE}</title>
<style>{_STYLE}{BADGE_STYLE}</style>
</head>
<body>
<h1>{TITLE}</h1>
<nav>{links}</nav>
{_filters(report)}
<main>
{blocks_html(parts, 2, report.is_short)}
</main>
<script>{_SCRIPT}</script>
</body>
</html>
"""
