"""What the real model APIs refuse in a request, for the judge, the doctor and `check`.

The scripted model accepts anything. A real API refuses the whole request for one bad tool or image,
so the healthy tools are lost with it. `rules` holds the facts, and `refusals` applies them.
"""
