"""derive in a documentation site: a Markdown extension, and a MkDocs plugin around it."""
