"""The trace: one JSON object a line for everything that crossed the wire or happened behind it.

Every entry has `ts` (seconds since the epoch) and `pid`. A message has `direction` and `payload`;
anything else has `event`. Entries of one request share an `exchange` number within their process.
Credentials are replaced by fingerprints before an entry is written or shown.

Only this package reads entries as dictionaries. Other code reads a `traffic.Traffic`.
"""
