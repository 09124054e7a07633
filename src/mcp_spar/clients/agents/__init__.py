"""Agent programs, the user's own and the built-in ones, run against a scripted model.

They are driven as hosts are, but report nothing of their calls. So the record holds only what the
model was told and how the program ended. `judge/agent_outcomes.py` reads the outcomes from that.
"""
