"""Faults in front of a real server, the upstream. `backend` holds what every pairing shares.

| Client's side | Upstream | Module |
|---|---|---|
| HTTP | URL | `relay`: bytes pass as they flow, and only a faulted request is taken apart |
| stdio | URL | `remote`: we are the upstream's HTTP client |
| either | command | `command`: one process for each session, and one for all modern HTTP requests |

The proxy does not translate between eras: the client and the upstream settle that themselves.
"""
