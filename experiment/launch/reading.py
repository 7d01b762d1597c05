"""How overrides and YAML files are read: our paths and names stay text, as they were typed.

Left alone, Hydra reads the folder 2026_01_15 as the number 20260115, and misses the header of a
file that begins with a byte-order mark or with `---`. So overrides get quotes before Hydra sees
them, and our folders are read by a config source of our own, which is a Hydra plugin.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import yaml
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf

from arcbase.envs.errors import InputError
from arcbase.envs.settings import flatten, key_of

# Task names are left out: a scenario finds them as numbers too.
_is_text = re.compile(
    r"""(hydra\.sweeper\.params\.)? (run_dir | init_from | agent\.dataset
    | (experiment|agent|network|env|reward|sampler|arch|logger)(\.name)?
    | (env\.scenario|evaluation\.scenario|evaluation\.sets\.[^.]+)
      (\.mix\.[^.]+(?=\.))?(\.name|\.path)?
    | env\.context\.\w+\.contexts | logger\.wandb\.(project|entity|group|tags)
    | hydra\.sweep\.dir | hydra\.launcher\.(name|partition|account|qos))""",
    re.VERBOSE,
).fullmatch
# A bracket, a comma, or what lies between them, of which quotes and interpolations are a part.
_pieces = re.compile(r"""(?:"(?:\\.|[^"])*"|'(?:\\.|[^'])*'|\$\{.*?\}|\\.|[^][{}(),])+|.""", re.S)


def quoted(override: str) -> str:
    """With double quotes round each path or name that Hydra would read as a number."""
    return _respelled(override, lambda word: f'"{word}"' if _number(word) is not None else word)


def unquoted(override: str) -> str:
    """As it was before `quoted`, for a run's record and a job's name."""

    def bare(word: str) -> str:
        return word[1:-1] if word.startswith('"') and _number(word[1:-1]) is not None else word

    return _respelled(override, bare)


def _respelled(override: str, spell: Callable[[str], str]) -> str:
    """In `a.b={c:[1]}`, the key of 1 is a.b.c. The arguments of `range(1,4)` have none."""
    head, equals, value = override.partition("=")
    result, key, previous = head + equals, key_of(head), ""
    opened: list[tuple[str, str]] = []  # each open bracket, and the key outside it
    for piece in _pieces.findall(value):
        if piece in "[{(":
            opened.append((piece, key))
            key = "" if piece == "(" and not previous.rstrip().endswith("choice") else key
        elif piece in "]})":
            key = opened.pop()[1] if opened else key
        elif piece != ",":
            if opened and opened[-1][0] == "{" and previous in "{,":
                name, colon, piece = piece.partition(":")
                result, key = result + name + colon, _key_within(opened[-1][1], name.strip())
            if _is_text(key):
                piece = piece.replace(piece.strip(), spell(piece.strip()))
        result, previous = result + piece, piece or ":"
    return result


def _key_within(key: str, name: str) -> str:
    if _is_text(key) and (number := _number(name)) is not None and str(number) != name:
        raise InputError(  # Hydra allows no quotes round a dict's keys.
            f"Hydra would read the name {name} in {key} as {number}. Begin it with a letter."
        )
    return f"{key}.{name}"


def _number(word: str) -> float | None:
    """What Hydra makes of it, if that is a number. True is one too."""
    plain = re.fullmatch(r"[\w.+-]+", word, re.ASCII)
    value = plain and OverridesParser.create().parse_override(f"key={word}").value()
    return value if isinstance(value, int | float) else None


def with_names_as_text(value: Any, key: str = "") -> Any:
    """For the keys of a dict in an override, which `quoted` has to leave as numbers."""
    if not isinstance(value, dict):
        return value
    return {
        str(name) if _is_text(key) else name: with_names_as_text(each, f"{key}.{name}".lstrip("."))
        for name, each in value.items()
    }


def refuse_numbers(values: Mapping[str, Any]) -> None:
    """Hydra itself reads the files on `hydra.searchpath`, and may have changed a name in one."""
    for key, value in flatten(values):
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, int | float) and _is_text(key):
                raise InputError(f"{key} was read as {each}, but it is text. Put it in quotes.")


class Folder(ConfigSource):
    """A folder of YAML files, in UTF-8 or UTF-16, with or without a byte-order mark."""

    @staticmethod
    def scheme() -> str:
        return "arcbase"

    def load_config(self, config_path: str) -> ConfigResult:
        file = self._file(config_path)
        try:
            with file.open("rb") as stream:
                root: Any = yaml.compose(stream, yaml.SafeLoader)
            package = _header(file, root.start_mark.index if root else file.stat().st_size)
            key = package or ".".join(PurePosixPath(config_path).parent.parts)
            if not root or root.tag.endswith(":null"):
                root = yaml.MappingNode("tag:yaml.org,2002:map", [])
            # A list can fill a key, but cannot be merged into the whole config.
            if root.id == "scalar" or (root.id == "sequence" and key == "_global_"):
                raise ValueError("it is not made of lines of the form 'key: value'")
            _keep_text(root, key.removeprefix("_global_"))
            config = OmegaConf.create(yaml.serialize(root))
        except yaml.reader.ReaderError as error:
            raise InputError(f"Cannot read {file} ({error.reason}). Save it as UTF-8.") from None
        except yaml.constructor.ConstructorError as error:  # Its line numbers are not the file's.
            raise InputError(f"Cannot read {file}: {error.problem}.") from None
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"Cannot read {file}: {str(error).splitlines()[0]}.") from None
        return ConfigResult(self.provider, self.full_path(), config, {"package": package})

    def _file(self, config_path: str) -> Path:
        return Path(f"{self.path}/{config_path.removesuffix('.yaml')}.yaml")

    def is_config(self, config_path: str) -> bool:
        return self._file(config_path).is_file()

    def is_group(self, config_path: str) -> bool:
        return Path(self.path, config_path).is_dir()

    def available(self) -> bool:
        return self.is_group("")

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        folder = Path(self.path, config_path)
        found = {
            ObjectType.CONFIG: [file.stem for file in folder.glob("*.yaml")],
            ObjectType.GROUP: [each.name for each in folder.glob("[!_]*/")],
        }
        return sorted(
            name for kind in found for name in found[kind] if results_filter in (kind, None)
        )


def _header(file: Path, first_key: int) -> str | None:
    """`# @package NAME` may stand anywhere among the comments above the first key."""
    top = yaml.reader.Reader(file.read_bytes()).prefix(first_key)
    header = re.search(r"^(?:\ufeff|---)?\s*#\s*@package\b([^\0\n]*)", top, re.MULTILINE)
    if header and len(header[1].split()) != 1:
        raise ValueError("its header must be '# @package NAME' and no more")
    return header[1].strip() if header else None


def _keep_text(node: Any, key: str) -> None:
    if isinstance(node, yaml.MappingNode):
        for name, value in node.value:
            _keep_text(name, key)
            _keep_text(value, f"{key}.{name.value}".lstrip("."))
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _keep_text(item, key)
    elif _is_text(key) and not node.tag.endswith((":null", ":merge")):
        node.tag, node.style = "tag:yaml.org,2002:str", '"'
