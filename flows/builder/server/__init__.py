"""`stackroom builder serve`: the web folder's `files`, and OAI-PMH, put together by `application`."""
