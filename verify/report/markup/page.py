"""A report as one HTML page that needs no other file and no network."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256

from verify.report.contents.document import Link
from verify.report.contents.sections import MEANINGS, TITLE, Report, sections
from verify.report.markup.html import BADGE_STYLE, blocks_html, inline

_MOST_INSTANCES = 200
_STYLE = """
:root { color-scheme: light dark; --ink: #1c2128; --soft: #57606a; --paper: #fff;
  --panel: #f6f8fa; --rule: #d5dae0; --link: #0b5cad; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6eaee; --soft: #a0aab4; --paper: #14181d;
  --panel: #1e242b; --rule: #39424c; --link: #79b8ff; } }
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0 auto; max-width: 66rem; padding: 1rem 1rem 4rem; color: var(--ink);
  background: var(--paper); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { margin: .5rem 0; } h3 { margin: 2rem 0 .4rem; }
h2 { margin-top: 2.2rem; border-bottom: 1px solid var(--rule); }
a { color: var(--link); text-decoration: none; } a:hover { text-decoration: underline; }
nav, form { display: flex; flex-wrap: wrap; gap: .3rem 1.1rem; align-items: center; }
form { position: sticky; top: 0; z-index: 1; gap: .4rem; padding: .6rem 0;
  background: var(--paper); }
button, input { font: inherit; color: inherit; padding: .15rem .7rem; background: var(--panel);
  border: 1px solid var(--rule); border-radius: 1rem; }
input { flex: 1 1 8rem; min-width: 0; } button { cursor: pointer; }
button[aria-pressed=true] { background: var(--ink); color: var(--paper); }
[id] { scroll-margin-top: 6rem; }
.table { overflow-x: auto; margin: .8rem 0; }
table { border-collapse: collapse; width: 100%; font-size: .93em; }
th, td { padding: .3rem .8rem .3rem 0; text-align: left; vertical-align: baseline;
  border-bottom: 1px solid var(--rule); }
th, dt, figcaption { color: var(--soft); }
#coverage td:first-child { width: 22%; }
dl { display: grid; grid-template-columns: 8.5rem minmax(0, 1fr); gap: .2rem .8rem;
  align-items: baseline; }
dd { margin: 0; } dd:has(.formula), pre { overflow-x: auto; overflow-y: hidden; padding: 2px 0; }
math { font-size: 1.15em; font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", math; }
code, pre { font: .88em ui-monospace, monospace; background: var(--panel); }
code { padding: .1rem .3rem; user-select: all; } pre { padding: .6rem; }
summary { cursor: pointer; }
.claim { margin: .5rem 0; padding: .5rem .9rem; border: 1px solid var(--rule); border-radius: 6px; }
.claim > summary > span:last-child { display: block; }
.claim details { margin: .3rem 0; } .claim details > summary { color: var(--link); }
.figures { display: flex; flex-wrap: wrap; gap: 0 1rem; }
figure { margin: .8rem 0; max-width: 100%; } .figures figure { display: grid; align-content: start;
  grid-template-columns: minmax(0, max-content); }
figure div { overflow-x: auto; } img { display: block; max-width: 100%; border-radius: 4px; }
figcaption { font-size: .9em; } .figures figcaption { width: 0; min-width: 100%; }
@media (max-width: 40rem) { dl { display: block; } dt { margin-top: .4rem; font-size: .85em; }
  img { max-width: none; zoom: .68; } table:has(th:nth-child(4)) { min-width: 44rem; }
  form { position: static; } }
@media print { form, nav { display: none; } }
"""
_SCRIPT = """
const form = document.querySelector("form"), search = form.querySelector("input");
const buttons = [...form.querySelectorAll("button")];
function filter(verdict) {
  const words = search.value.toLowerCase();
  for (const button of buttons) button.ariaPressed = String(button.value === verdict);
  for (const claim of document.querySelectorAll(".claim")) {
    claim.hidden = !["all", claim.dataset.verdict].includes(verdict)
      || !claim.querySelector("summary").textContent.toLowerCase().includes(words);
  }
  const narrowed = verdict !== "all" || words !== "";
  for (const family of document.querySelectorAll("#claims > section")) {
    family.hidden = narrowed && !family.querySelector(".claim:not([hidden])");
    for (const part of family.querySelectorAll(":scope > p, :scope > figure")) {
      part.hidden = narrowed;
    }
  }
  form.querySelector("output").value =
    document.querySelectorAll(".claim:not([hidden])").length + " shown";
}
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden]")) { search.value = ""; filter("all"); }
  target.open = true;
  target.scrollIntoView();
}
document.querySelector("#claims h2").after(form);
form.hidden = false;
form.onsubmit = () => false;
for (const button of buttons) button.onclick = () => filter(button.value);
search.oninput = () => filter(buttons.find(button => button.ariaPressed === "true").value);
document.onclick = event => reveal(event.target.closest("a[href^='#']")?.hash ?? "");
filter("all");
reveal(location.hash);
"""


def _filters(report: Report) -> str:
    counts = Counter(outcome.status for outcome in report.outcomes)
    choices = [("all", len(report.outcomes)), *((status, counts[status]) for status in MEANINGS)]
    buttons = "".join(
        f'<button type="button" value="{name}">{name} {count}</button>' for name, count in choices
    )
    search = '<input type="search" placeholder="Search the claims" aria-label="Search the claims">'
    return f'<form hidden aria-label="Filter by verdict">{buttons}{search}<output></output></form>'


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
