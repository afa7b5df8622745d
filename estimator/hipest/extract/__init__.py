"""Turns one file's text into facts. The only user of libclang, and run only in worker processes."""
