"""A host that a person runs: we print what to paste into it, and play its model.

It is the person's real host, so the model calls only the server's tools and the host's search for
them. We cannot tell the person's time from the host's, so neither is ever held against it.
"""
