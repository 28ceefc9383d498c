"""The code that a model carries, and the packages that it lists."""

import ast
import hashlib
import json
import platform
import re
import sys
import zipfile
from collections.abc import Collection
from functools import cache
from importlib import metadata
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from nodebench.digests import digest
from nodebench.serving import imports, loader

OURS = "nodebench"
# Methods find one another by name, so all of them go along.
WHOLE_FOLDERS = ("kernels", "methods", "tasks")
# It has the scoring server, without the tracking server and the packages that come with that.
MLFLOW = "mlflow-skinny"
PYTHON_ENV, CONDA_ENV = "python_env.yaml", "conda.yaml"
_PLAIN_IMPORT = re.compile(r"^([ \t]*)(import [\w., ]+)", re.MULTILINE)


@cache
def _distributions(root: str) -> tuple[str, ...]:
    """The installed packages that give this top-level module."""
    if root == "mlflow":
        return (MLFLOW,)
    # Most are named after their module, and reading every package's list of files takes a second.
    file = Path(getattr(sys.modules.get(root), "__file__", None) or "")
    for found in metadata.distributions(name=root):
        if file in (found.locate_file(f"{root}.py"), found.locate_file(f"{root}/__init__.py")):
            return (canonicalize_name(root),)
    return tuple(map(canonicalize_name, _by_module().get(root, ())))


_by_module = cache(metadata.packages_distributions)


@cache
def _is_unlisted(name: str) -> bool:
    """Whether it came from a folder or a repository rather than an index, or would bring nodebench with it."""
    found = metadata.distribution(name)
    origin = json.loads(found.read_text("direct_url.json") or "{}")
    # conda's packages name the folder that they were built in.
    is_condas = (found.read_text("INSTALLER") or "").strip() == "conda"
    return (("dir_info" in origin or "vcs_info" in origin) and not is_condas) or OURS in _needs(name)


@cache
def _needs(name: str) -> list[str]:
    wanted = map(Requirement, metadata.requires(name) or ())
    return [
        canonicalize_name(one.name) for one in wanted if not one.marker or one.marker.evaluate({"extra": ""})
    ]


@cache
def _pin(name: str) -> str:
    # A local version, such as torch's +cpu, is on no public index.
    return f"{name}=={metadata.version(name).partition('+')[0]}"


class Needs:
    """What a model needs, given the imports that were seen while it loaded and answered."""

    def __init__(self, entry: str, method_module: str, seen: Collection[tuple[str, str]]) -> None:
        self._own_roots = {OURS, imports.root_of(method_module)}
        found: set[str] = set()
        waiting = {OURS, entry}
        while waiting:
            found |= imports.reached(waiting, self._is_carried)
            self.carried = set(filter(self._is_carried, found))
            imported = {module for importer, module in seen if importer in self.carried}
            # Our own packages stay empty where they are only passed through, since their imports may be heavy.
            parents = {one.rpartition(".")[0] for one in self.carried if imports.root_of(one) != OURS}
            waiting = ((imported | parents) - found) & sys.modules.keys()
        roots = set(map(imports.root_of, found - self.carried)) - sys.stdlib_module_names
        self.packages = {MLFLOW, *(name for root in roots for name in _distributions(root))}

    def _is_carried(self, module: str) -> bool:
        """Ours, the method's own, or one that no index can give."""
        root = imports.root_of(module)
        if root in self._own_roots:
            return True
        return root not in sys.stdlib_module_names and all(map(_is_unlisted, _distributions(root)))

    def write_environment(self, folder: Path) -> None:
        """The files from which MLflow, pip, uv or conda build an environment."""
        python = platform.python_version()
        requirements = [*sorted(map(_pin, self.packages)), "-c constraints.txt"]
        for name, lines in (("requirements.txt", requirements), ("constraints.txt", self._constraints())):
            (folder / name).write_text("".join(f"{line}\n" for line in lines))
        virtual = {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
        conda = {
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": requirements}],
        }
        (folder / PYTHON_ENV).write_text(yaml.safe_dump(virtual))
        (folder / CONDA_ENV).write_text(yaml.safe_dump({"name": "model", **conda}))

    def _constraints(self) -> list[str]:
        """The versions of all that the listed packages need in turn."""
        found: set[str] = set()
        waiting = set(self.packages)
        while waiting:
            found.add(name := waiting.pop())
            waiting |= {other for other in _needs(name) if any(metadata.distributions(name=other))} - found
        return sorted(map(_pin, found - self.packages))

    def write_code(self, folder: Path) -> str:
        """Write the loader and its zip file. Returns the loader's name."""
        originals = self._sources()
        checksums = {name: hashlib.sha256(source).hexdigest() for name, source in originals.items()}
        entry = Path(loader.__file__).read_bytes()
        name = f"nodebench_model_{digest(checksums, entry)[:12]}"
        roots = set(map(imports.root_of, self.carried))
        packages = {f"{parent}/__init__.py" for file in originals for parent in Path(file).parents[:-1]}
        folder.mkdir(parents=True)
        (folder / f"{name}.py").write_bytes(entry)
        with zipfile.ZipFile(folder / f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(loader.ORIGINALS, json.dumps(checksums))
            for file in sorted(packages | originals.keys()):
                archive.writestr(file, moved_below(name, roots, originals.get(file, b"").decode()))
        return name

    def _sources(self) -> dict[str, bytes]:
        ours = Path(__file__).parents[1]
        files = {
            file.relative_to(ours.parent).as_posix(): file
            for folder in WHOLE_FOLDERS
            for file in (ours / folder).rglob("*.py")
        }
        for module in self.carried:
            if file := imports.source_file(module):
                ending = "/__init__.py" if file.name == "__init__.py" else ".py"
                files[module.replace(".", "/") + ending] = file
        return {name: files[name].read_bytes() for name in sorted(files)}


def moved_below(package: str, roots: Collection[str], source: str) -> str:
    """The source with its imports of these top-level modules pointed at their copies in `package`."""

    def plain_import(line: re.Match[str]) -> str:
        if not any(root in line[2] for root in roots):
            return line[0]
        (statement,) = ast.parse(line[2]).body
        assert isinstance(statement, ast.Import)
        return line[1] + "; ".join(map(one_import, statement.names))

    def one_import(alias: ast.alias) -> str:
        root = imports.root_of(alias.name)
        if root not in roots:
            return f"import {ast.unparse(alias)}"
        if alias.asname:
            return f"import {package}.{ast.unparse(alias)}"
        return f"import {package}.{alias.name}; from {package} import {root}"

    any_root = "|".join(map(re.escape, roots))
    source = _PLAIN_IMPORT.sub(plain_import, source)
    return re.sub(rf"(?m)^([ \t]*from )(?=(?:{any_root})\b)", rf"\1{package}.", source)
