"""A `--client-command` that signs in, well or with the one flaw that its argument names."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))
from tests.support.peers import request
from tests.support.sign_in import Visitor

FLAW = sys.argv[1]


def sign_in(scope):
    if FLAW == "lost":
        visitor.fetch("GET", "/.well-known/nothing-here")
        return {}
    return visitor.sign_in(scope=scope, **({"resource": None} if FLAW == "no-resource" else {}))


def mend(refusal):
    """Does what the refusal asks for, and returns the tokens to try next."""
    scope = refusal.headers.get("WWW-Authenticate", "").partition('scope="')[2].partition('"')[0]
    if not tokens:
        return sign_in(scope)
    if FLAW == "stubborn" or not scope:
        return tokens
    if FLAW == "loops":
        return [sign_in(scope) for _ in range(6)][-1]
    if refusal.status == 401 and "refresh_token" in tokens:
        refreshed = visitor.refresh(tokens["refresh_token"]).json
        if FLAW == "double-refresh":
            visitor.refresh(tokens["refresh_token"])
        if "access_token" in refreshed:
            return refreshed
    return sign_in(scope)


def ask(method, params):
    global tokens
    for last_try in (False, True):
        token = tokens.get("access_token")
        headers = {"Authorization": token and f"Bearer {token}"}
        reply = visitor.post(request(method, params, modern=True), headers)
        if reply.status == 200:
            return {"outcome": "result", "seen": reply.json["result"]}
        if last_try or "WWW-Authenticate" not in reply.headers:
            break
        tokens = mend(reply)
    return {"outcome": "error", "seen": reply.body.decode()}


tokens = {}
for line in sys.stdin:
    op, answer = json.loads(line), {"outcome": "unsupported"}
    if op["op"] == "connect":
        visitor = Visitor(op["url"])
        answer = ask("server/discover", {})
    elif op["op"] == "call":
        answer = ask("tools/call", {"name": op["tool"]})
    print(json.dumps(answer), flush=True)
