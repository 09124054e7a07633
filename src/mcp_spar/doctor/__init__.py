"""Says why a server does not work in its host: the stage that failed, the cause and the fix.

A **finding** is something to change; a **note** is only something to know. Each entry is copied
into a **draft**, which the checks correct as they go. The **visit** then launches the draft, so
one run gets past the first mistake and shows whether the corrected entry works.

It writes no file, calls no tool unless asked, and all that it says has passed through `Quoter`.
"""
