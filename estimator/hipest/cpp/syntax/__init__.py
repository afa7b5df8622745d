"""Tokens, and the syntax tree that is parsed from them."""
