"""The full-text search of the public site: static files under `web/search/`, which a browser reads.

`words` splits texts, `entries` says what is searched of an item, `postings` and `segments` are the
files' format, and `index` keeps them in step with the web. `static/search-index.js` is their reader.
"""
