"""An agent for each framework, as its quick start writes one, with no retry or recovery added.

`python_agent.py` and `node_agent.mjs` call `main` with a task. Each agent has one local tool,
`idle`, which the scripted model calls to get a new request with the tools of the moment.
"""
