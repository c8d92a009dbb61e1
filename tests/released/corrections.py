"""The results of a release that were wrong, and may therefore differ now.

`command` is a regular expression for the command line, which starts with the program and names its input as a path
below tests/cases. A correction that excuses nothing fails the test, so the list cannot go stale.
"""
import collections

Correction = collections.namedtuple("Correction", "release command reason")

CORRECTIONS = [
]
