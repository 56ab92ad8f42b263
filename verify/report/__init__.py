"""Verdicts and runs, for people and for programs. Each part uses only those above it.

text/       numbers, verdicts and runs as plain text and JSON
contents/   what a report says, as a document in no particular format
figures/    its pictures, from exact data to SVG
markup/     a document as Markdown, HTML or LaTeX
folder      the output folder, with the certificates and the files of `netproof run`
publish     the files of `netproof report`
notebook    networks and verdicts in Jupyter
"""
