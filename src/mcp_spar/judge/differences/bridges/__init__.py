"""Compares whole messages on the two sides of a bridge.

The *front* is the side of our own client, and the *back* that of the server. Ids, cursors, progress
tokens and the envelope of an era belong to one side, and are never compared.
"""
