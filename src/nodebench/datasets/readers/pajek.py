"""Pajek's networks and project files. NetworkX reads neither their lists nor their two-mode networks."""

import re
from array import array
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from nodebench.datasets import cells, limits
from nodebench.datasets.files import File
from nodebench.datasets.options import ReadOptions
from nodebench.datasets.readers import matrices, networks
from nodebench.datasets.readers.values import is_number
from nodebench.datasets.records import EdgeRows, Rows, Table, listed, quoted
from nodebench.errors import NodebenchError

VERTEX = re.compile(r'\s*(\d+)(?:\s+"([^"]*)"|\s+(\S+))?')
LINKS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
OBJECTS = ("*network", "*partition", "*vector", "*permutation", "*cluster", "*hierarchy")


@dataclass
class _Object:
    """A network, or a value for each vertex. `lines` holds each line's number and text."""

    kind: str
    name: str
    lines: list[tuple[int, str]] = field(default_factory=list)


@dataclass
class _Network:
    """`links` holds row, source, target and 1 for an arc, in turn. `weights` are those written, by link."""

    size: int = 0
    users: int = 0
    names: dict[int, str] = field(default_factory=dict)
    links: array = field(default_factory=lambda: array("i"))
    weights: dict[int, str] = field(default_factory=dict)
    matrix_cells: int = 0

    def add(self, section: str, words: list[str], row: int) -> None:
        words = words[1:] if words[0].endswith(":") else words  # The number of a relation.
        if section == "*matrix":
            for word in words:
                source, target = divmod(self.matrix_cells, self.size - self.users)
                self.matrix_cells += 1
                if float(word):
                    self.link(
                        row, source % (self.users or self.size) + 1, target + self.users + 1, True, word
                    )
        elif section.endswith("list"):
            for word in words[1:]:
                self.link(row, abs(int(words[0])), abs(int(word)), section == "*arcslist", "1")
        else:
            # Drawing options such as `c Blue` come in pairs, and times in brackets. The weight may be left out.
            has_weight = len(words) > 2 and (is_number(words[2]) or (len(words) == 3 and words[2][0] != "["))
            self.link(row, int(words[0]), int(words[1]), section == "*arcs", words[2] if has_weight else "1")

    def link(self, row: int, source: int, target: int, is_arc: bool, weight: str) -> None:
        if not (1 <= source <= self.size and 1 <= target <= self.size):
            raise ValueError
        if weight != "1" and not re.fullmatch(r"1\.0*", weight):
            self.weights[len(self.links) // 4] = weight
        self.links.extend((row, source, target, is_arc))


def _objects(file: File) -> list[_Object]:
    found = [_Object("*network", "")]
    for row, line in enumerate(file.text().split("\n"), 1):
        first, *rest = line.split(maxsplit=1) or ["%"]
        if first.lower() in OBJECTS:
            found.append(_Object(first.lower(), "".join(rest).strip(' "')))
        elif not first.startswith(("%", "#", "/*", "\x1a")):
            found[-1].lines.append((row, line))
    return [one for one in found if one.lines]


def _choose(file: File, objects: list[_Object], wanted: str | None) -> _Object:
    found = [one for one in objects if one.kind == "*network"]
    chosen = [one for number, one in enumerate(found, 1) if wanted in (None, one.name, str(number))]
    if len(chosen) != 1:
        known = listed(f"{number} {quoted(one.name)}" for number, one in enumerate(found, 1))
        raise NodebenchError(f"{file.name}: choose a network by name or number with --sheet. It has {known}.")
    return chosen[0]


def _parse(file: File, lines: list[tuple[int, str]]) -> _Network:
    network, section = _Network(), ""
    for row, line in lines:
        words = line.split()
        try:
            if words[0].startswith("*"):
                section = words[0].lower().partition(":")[0]
                if section == "*vertices":
                    network.size, network.users = int(words[1]), int(words[2]) if len(words) > 2 else 0
                    limits.check_declared(file.name, network.size, len(file.data) // 2)
            elif section == "*vertices" and (vertex := VERTEX.match(line)):
                network.names[int(vertex[1])] = (vertex[2] or vertex[3] or "").strip()
            elif section in LINKS:
                network.add(section, words, row)
        except ValueError, IndexError, ArithmeticError:
            raise NodebenchError(
                f"{file.name}, row {row}: {quoted(line.strip())} is not a line of {section}, "
                f"whose vertices are numbered from 1 to {network.size}."
            ) from None
    return network


def read_pajek(file: File, options: ReadOptions) -> EdgeRows:
    objects = _objects(file)
    network = _parse(file, _choose(file, objects, options.sheet).lines)
    numbers = np.arange(1, network.size + 1)
    nodes = {networks.NODE: cells.of(numbers)}
    if network.names:
        nodes["name"] = cells.of_texts(
            [network.names.get(number) or str(number) for number in numbers.tolist()]
        )
    if network.users or options.bipartite:
        is_target = np.isin(numbers, network.links[2::4])
        nodes["bipartite"] = cells.of(numbers > network.users if network.users else is_target)
    for one in objects:
        if one.kind in ("*partition", "*vector") and len(one.lines) == network.size + 1:
            nodes.setdefault(one.name, cells.of_texts([line.strip() for _, line in one.lines[1:]]))

    rows, sources, targets, is_arc = np.array(network.links).reshape(-1, 4).T
    links = {networks.SOURCE: cells.of(sources), networks.TARGET: cells.of(targets)}
    if network.weights:
        links["weight"] = cells.of_texts([network.weights.get(link, "1") for link in range(len(rows))])
    edges = networks.assemble(
        Table.of(file.name, nodes), Table.of(file.name, links), is_arc > 0, options, ["name"]
    )
    edges.rows = Rows(rows)
    if network.matrix_cells:
        weights = np.ones(len(rows)) if edges.weights is None else edges.weights
        entries = sparse.coo_array((weights, (sources, targets)), shape=(network.size + 1,) * 2)
        edges.directed = not network.users and not matrices.is_symmetric(entries)
    return edges
