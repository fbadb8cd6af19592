"""Results as Markdown, terminal text, JSON, figures and handouts."""
