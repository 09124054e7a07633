"""Real agent hosts, run headless against a scripted model.

A `Host` installs one and says how to start it. A `HostSession` is its running process and reads its
events. The `HostDriver` plays the model: it holds each of the host's model requests until the next
step says which tool to call, and reads what the model was told from the request after that.
"""
