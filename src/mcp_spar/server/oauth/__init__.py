"""Sign-in for tests: a protected resource with its own authorization server. Not for production.

oauthlib runs the grants and joserfc signs the tokens. Everything lives in memory, so a restart
signs everyone out. Nothing is fetched unless the operator allows a host.
"""
