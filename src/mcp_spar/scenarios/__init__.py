"""Scenario files: their model, loader and catalogue.

A rule says which requests get which faults. A scenario is toolsets, rules, and the steps that a
client is taken through. Built-in scenarios are files that use nothing a user cannot.
"""
