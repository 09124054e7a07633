"""What has changed between the server of the baseline and this one, and whom that breaks.

A caller of the last release is taken to send only the parameters that it declared, and to read only
the fields that it promised.
"""
