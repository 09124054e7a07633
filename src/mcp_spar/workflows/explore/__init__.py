"""`mcp-spar explore`: takes clients through generated cases, and keeps one finding for each bug.

A **case** is a small scenario, as JSON, with one generated tool and its calls. Many cases share one
conversation (`trials.py`). What the judge holds against a case is a **symptom**. Symptoms are
shrunk, and merged by their **traits**: what is unusual in the smallest case that shows them. One
of each kind is then seen again alone, in a fresh process, and that cell is the finding.
"""
