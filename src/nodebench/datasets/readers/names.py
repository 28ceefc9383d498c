"""The usual names of columns and attributes."""

import re
from collections.abc import Sequence
from itertools import permutations


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FILLERS = _set("id ids idx key name node nodes vertex no nr number num code")
USERS = _set(
    "user users customer client member person author reviewer viewer buyer visitor listener reader shopper "
    "student patient player session playlist basket"
)
ITEMS = _set(
    "item items product movie film anime video game app book song track album artist business paper article "
    "post tag course place venue poi hotel restaurant recipe asin isbn sku"
)
THINGS = (
    USERS | ITEMS | _set("account acct actor airport character city entity gene page protein station word")
)
TIMES = _set("time timestamp date datetime ts t year created when epoch unixtime day")

# In order of preference.
WEIGHTS = ("weight", "weights", "w", "wt", "gewicht", "poids", "peso")
LIKELY_WEIGHTS = ("value", "strength", "count", "frequency", "freq", "rating", "score", "amount")
# These also count as the last of several words, as in `combined_score`.
MEASURES = ("weight", "score", "rating", "strength", "confidence", "similarity")
SURE_LABELS = ("label", "labels", "class", "classes")
LABELS = (
    *SURE_LABELS,
    *("category", "categories", "community", "group", "groups"),
    *("cluster", "club", "topic", "genre", "genres", "gt", "y", "type"),
)

# Words for an edge's two ends. One from each set makes a pair.
ROLES = (
    "citing cited, head tail, subject object, parent child, buyer seller, caller callee, winner loser, "
    "employee manager, employer employee, payer payee, lender borrower, mentor mentee, rater ratee, rater rated, "
    "exporter importer, supplier customer, regulator target, bait prey, user friend, person friend, predator prey"
)
ENDS = (
    (
        _set("source src from origin orig sender von quelle origen origem origine"),
        _set("target tgt trg dst dest destination to receiver recipient nach ziel destino cible"),
    ),
    (_set("follower user"), _set("followee followed following follows")),
    *((_set(first), _set(second)) for first, second in map(str.split, ROLES.split(","))),
    (USERS, ITEMS),
)

# These could as well head times or coordinates, so they count only beside a word such as `node` or `gene`.
WEAK_ENDS = tuple(
    (_set(first), _set(second)) for first, second in map(str.split, ["1 2", "a b", "u v", "start end"])
)

# The ends as Neo4j, Gremlin and ArangoDB export them. Their edges all have a direction.
DATABASE_ENDS = ((r".*:start_id(\(.*\))?", r".*:end_id(\(.*\))?"), ("_start", "_end"), ("[~_]from", "[~_]to"))

VOCABULARY = (
    FILLERS
    | THINGS
    | TIMES
    | {*WEIGHTS, *LIKELY_WEIGHTS, *LABELS}
    | {word for pair in ENDS + WEAK_ENDS for side in pair for word in side}
    | _set("left right first second index edge column col part split")
    | _set(
        "teacher pupil doctor advisor advisee debtor creditor donor owner boss worker leader host guest vendor"
    )
    | _set(
        "giver taker asker answerer speaker partner spouse neighbor neighbour contact company firm country team"
    )
    | _set(
        "home away husband wife father mother coach investor startup plant pollinator drug disease ego alter"
    )
)

# What R, pandas, Spark and spreadsheets call a column that has no name.
NUMBERED = re.compile(r"(V|X|Var|Column|_c)? ?\d+")


def words(name: str) -> list[str]:
    """`FromNodeId`, `from_node_id` and `From node ID` all give from, node, id. Units and types are left out."""
    bare = re.sub(r"\(.*\)|:(int|long|float|double|string|date)$", "", name, flags=re.I)
    found = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).casefold())
    return [part for word in found for part in _compound(word)]


def _compound(word: str) -> list[str]:
    """`USERID` and `nameorig` have lost the capital that parted their words."""
    if word in VOCABULARY:
        return [word]
    cuts = (cut for cut in range(2, min(len(word) - 1, 12)) if word[:cut] in VOCABULARY)
    parted = ([word[:cut], *_compound(word[cut:])] for cut in cuts if len(word) < 30)
    return next((parts for parts in parted if parts[-1] in VOCABULARY), [word])


def is_usual(name: str) -> bool:
    """Whether a name is made of the words that people use for columns."""
    parts = words(name)
    if len(parts) > 1 and parts[-1] in ("id", "name"):
        return True
    long_words = [part for part in parts if len(part) > 1]
    return bool(long_words) and set(long_words) <= VOCABULARY


def find(names: Sequence[str], usual: Sequence[str]) -> list[int]:
    """The columns with one of these names, the preferred name first. `edge_weight` and `Weight (kg)` count."""
    plain = [" ".join(word for word in words(name) if word not in ("edge", "node")) for name in names]
    return [index for name in usual for index, found in enumerate(plain) if found == name]


def find_measures(names: Sequence[str]) -> list[int]:
    """Columns such as `confidence` and `Book-Rating`, but not `source_score`, which describes a node."""
    of_an_end = ENDS[0][0] | ENDS[0][1] | {"node", "1", "2", "a", "b"}
    parts = dict(enumerate(map(words, names)))
    return [
        index
        for index, found in parts.items()
        if found and found[-1] in MEASURES and not of_an_end & set(found)
    ]


def find_time(names: Sequence[str]) -> int | None:
    timely = (index for index, name in enumerate(names) if TIMES & set(words(name)))
    allowed = TIMES | _set(
        "at on of edge unix utc s ms stamp start first event review rating order transaction"
    )
    return next((index for index in timely if set(words(names[index])) <= allowed), None)


def find_database_ends(names: Sequence[str]) -> tuple[int, int] | None:
    for patterns in DATABASE_ENDS:
        found = [
            index for end in patterns for index, name in enumerate(names) if re.fullmatch(end, name, re.I)
        ]
        if len(found) == 2:
            return found[0], found[1]
    return None


def find_ends(names: Sequence[str]) -> list[tuple[int, int]]:
    """The likeliest pairs of columns whose names differ only by a pair of words for an edge's ends."""
    if exported := find_database_ends(names):
        return [exported]
    parts = {index: set(words(name)) for index, name in enumerate(names[:100])}
    doubts = {}
    for first, second in permutations(parts, 2):
        ours, theirs = parts[first] - parts[second] - FILLERS, parts[second] - parts[first] - FILLERS
        shared = parts[first] & parts[second]
        if len(ours) != 1 or len(theirs) != 1 or shared & TIMES:
            continue
        pairs = ENDS + WEAK_ENDS if shared & (FILLERS | THINGS) else ENDS
        if any(ours <= sources and theirs <= targets for sources, targets in pairs):
            is_plain = ours == {"source"} and shared <= FILLERS
            without_id = sum("id" not in parts[end] for end in (first, second))
            doubts[first, second] = (not is_plain, not shared <= FILLERS | THINGS, without_id)
    return [pair for pair, doubt in doubts.items() if doubt == min(doubts.values())]


def kind(name: str) -> frozenset[str]:
    """What a column holds the ids of: `movie` for `movieId`."""
    return frozenset(words(name)) - FILLERS
