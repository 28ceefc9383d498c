"""Paths and URLs, and keeping a URL's password or token out of all that is stored or shown.

A stored URL has `***` where each secret stood. Reading it takes the secret from an environment variable that is
named after the host, so that no address can have another host's secret sent to it.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, unquote

HIDDEN = "***"
WEB = ("http://", "https://")
SQLITE = re.compile(r"(sqlite[+\w]*:///)([^?#]+)(.*)", re.S)

# People type a password with any character in it. Digits and a slash after the colon are a port.
PASSWORD = re.compile(r"^([\w+]+://[^:/]*:)(?!\d+(?:[/?#]|$))([^/]*|[^@]*)(?=@)")
LONE_TOKEN = re.compile(r"^(https?://)([^:/@?#]+)(?=:?@)")
SECRET_WORDS = "token|key|secret|sig|pass|pwd|auth|credential|code|sas|jwt|session|connect"
PARAMETER = re.compile(rf"([?&]([\w.-]*(?:{SECRET_WORDS})[\w.-]*)=)([^&#]+)", re.I)
NO_SECRETS = re.compile(r".*encod.*|keywords?|.*_timeout|sslkey|passfile", re.I)


def is_url(location: str) -> bool:
    return re.match(r"[A-Za-z][\w+]+://", location) is not None


def is_database(location: str) -> bool:
    return is_url(location) and not location.startswith((*WEB, "s3://", "ftp://", "gs://", "file://"))


def absolute(location: str) -> str:
    if sqlite := SQLITE.fullmatch(location):
        return sqlite[1] + absolute(sqlite[2]) + sqlite[3]
    # Links are not followed: `latest.csv` may point to another file next week.
    return location if is_url(location) else os.path.normpath(Path(location).expanduser().absolute())


def _with_each_secret(location: str, change: Callable[[str, str], str]) -> str:
    """`change` gets a secret's variable and the secret as it is written."""
    if not is_url(location) or location.startswith("s3://"):
        return location
    host = re.split(r"[/?#]", PASSWORD.sub(r"\1", location).partition("://")[2])[0].rpartition("@")[2]

    def changed(start: str, kind: str, secret: str) -> str:
        variable = re.sub(r"\W", "_", f"NODEBENCH_SECRET_{host.partition(':')[0]}__{kind}").upper()
        return start + (secret if not secret or NO_SECRETS.fullmatch(kind) else change(variable, secret))

    location = PASSWORD.sub(lambda found: changed(found[1], "password", found[2]), location)
    location = LONE_TOKEN.sub(lambda found: changed(found[1], "user", found[2]), location)
    address, mark, fragment = location.partition("#")
    return PARAMETER.sub(lambda found: changed(*found.groups()), address) + mark + fragment


def secrets(location: str) -> dict[str, str]:
    """Each secret by the name of its variable. One that was taken out is HIDDEN."""
    found: dict[str, str] = {}
    _with_each_secret(location, lambda variable, secret: found.setdefault(variable, unquote(secret)))
    return found


def without_secrets(location: str) -> str:
    return _with_each_secret(location, lambda _variable, _secret: HIDDEN)


def with_secrets(location: str) -> str:
    """The URL to connect to. A secret whose variable is not set is left empty."""

    def restored(variable: str, secret: str) -> str:
        if secret == HIDDEN:
            return quote(os.environ.get(variable, ""), safe="")
        return secret.replace("@", "%40").replace("#", "%23").replace("?", "%3F")

    return _with_each_secret(location, restored)


def explained(location: str, problem: object) -> str:
    """A failure to read a URL, without its secrets and with the variables that it lacks."""
    message = str(problem).strip().rstrip(".")
    for secret in filter(None, secrets(with_secrets(location)).values()):
        message = message.replace(secret, HIDDEN).replace(quote(secret, safe=""), HIDDEN)
    hidden = [variable for variable, secret in secrets(location).items() if secret == HIDDEN]
    if unset := [variable for variable in hidden if variable not in os.environ]:
        return f"{message}. Passwords and tokens are not stored: set {' and '.join(unset)}."
    return f"{message}."


def shown(location: str) -> str:
    """A URL without its user, password and query."""
    if not is_url(location) or location.startswith("s3://"):
        return location
    address = re.split("[?#]", without_secrets(location))[0]
    return unquote(re.sub(r"://[^/]*@", "://", address))
