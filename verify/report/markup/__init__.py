"""A document as Markdown, HTML or LaTeX. Each format escapes what users wrote."""
