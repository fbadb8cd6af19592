"""LaTeX and formula text, to and from expression trees."""
