"""Errors that are the user's to fix, shown without a traceback."""


class NodebenchError(Exception):
    """The message names the cause and, where there is one, the fix."""


class Outage(NodebenchError):
    """A service gave no answer, or an error of its own. The same call may work in a moment."""
