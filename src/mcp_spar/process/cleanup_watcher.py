"""The program of the clean-up process, which `cleanup.py` describes.

It seldom has work to do, so it imports nothing until its pipe has closed.
"""

import sys

if __name__ == "__main__":
    watched: set[str] = set()
    for line in sys.stdin:
        (watched.add if line[0] == "+" else watched.discard)(line[1:])

    from mcp_spar.process.cleanup import clean_up

    clean_up(watched, sys.argv[1])
