"""Each agent host's config format, as data, with one reader and one renderer for all of them.

A **host** is a row of `table.HOSTS`. A **config** is one of its files, and an **entry** is one
server in it, as written. A **quirk** is something in a file's text that strict JSON or TOML
forbids. An entry resolves to a **target**: the command or the URL that the host would use.
Nothing here starts a process, opens a socket or writes a file.
"""
