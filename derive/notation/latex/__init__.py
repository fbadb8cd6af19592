"""Read LaTeX mathematics: text to tokens, tokens to chains of relations, terms to trees."""
