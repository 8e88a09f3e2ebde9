"""Reading what a server sent. No input makes anything here raise.

`document.parse` decodes a page by its `charsets`, builds its `tree`, and takes from that the
`links`, the `fields` and the main `text`, and whatever the user's `rules` ask for.
"""
