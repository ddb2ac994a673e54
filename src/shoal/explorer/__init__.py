"""The explorer: one front end behind a local server, an offline page and a notebook widget."""
