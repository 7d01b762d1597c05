"""How overrides and YAML files are read: our paths and names stay text, as they were typed.

Left alone, Hydra reads the folder 2026_01_15 as the number 20260115, and misses the header of a
file that begins with a byte-order mark or with `---`. composition.py puts these in its place.
"""

import re
from importlib import resources
from pathlib import Path, PurePosixPath
from typing import Any

import yaml
from hydra._internal.core_plugins import file_config_source, importlib_resources_config_source
from hydra._internal.sources_registry import SourcesRegistry
from hydra.core.override_parser.overrides_visitor import HydraOverrideVisitor
from hydra.grammar.gen.OverrideParser import OverrideParser as Grammar
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf
from omegaconf._utils import get_yaml_loader

from arcbase.envs.errors import InputError

# Task names are left out: a scenario finds them as numbers too.
_is_text = re.compile(
    r"""run_dir | init_from | agent\.dataset
    | /?(experiment|agent|network|env|reward|sampler|arch|logger)(\.name)?
    | (env\.scenario|evaluation\.scenario|evaluation\.sets\.[^.]+)
      (\.mix\.[^.]+(?=\.))?(\.name|\.path)?
    | env\.context\.\w+\.contexts | logger\.wandb\.(project|entity|group|tags)
    | hydra\.sweep\.dir | hydra\.launcher\.(name|partition|account|qos)""",
    re.VERBOSE,
).fullmatch


class Visitor(HydraOverrideVisitor):
    def _createPrimitive(self, ctx: Any) -> Any:
        value = super()._createPrimitive(ctx)
        guessed = isinstance(value, int | float)  # True is an int too.
        return ctx.getText().strip() if guessed and _is_text(_key_of(ctx)) else value


def _key_of(node: Any) -> str:
    """In `a.b={c:[1]}`, the key of 1 is a.b.c, and that of c is a.b."""
    keys = []
    while parent := node.parentCtx:
        if isinstance(parent, Grammar.FunctionContext) and parent.ID().getText() != "choice":
            return ""  # as in range(1,4), whose arguments are numbers
        if isinstance(parent, Grammar.DictKeyValuePairContext) and node is not parent.dictKey():
            keys.append(parent.dictKey().getText().strip())
        if isinstance(parent, Grammar.OverrideContext):
            keys.append(parent.key().getText())
        node = parent
    return ".".join(reversed(keys))


def _read(source: ConfigSource, config_path: str) -> ConfigResult:
    """PyYAML is given bytes, so that it reads UTF-8 and UTF-16, with or without the mark."""
    folder = resources.files(source.path) if source.scheme() == "pkg" else Path(source.path)
    file = folder / source._normalize_file_name(config_path)
    try:
        with file.open("rb") as stream:
            loader = get_yaml_loader()(stream)
            root = loader.get_single_node()
        # The header may stand anywhere among the comments above the first key.
        top = yaml.reader.Reader(file.read_bytes()).prefix(root.start_mark.index if root else 512)
        lines = re.findall(r"^(?:\ufeff|---)?\s*(#\s*@package[^\0\n]*)", top, re.MULTILINE)
        header = source._get_header_dict("\n".join(lines))
        package = header["package"] or ".".join(PurePosixPath(config_path).parent.parts)
        _keep_text(root, package.removeprefix("_global_"))
        values = root and loader.construct_document(root)
        # A list can fill a key, but cannot be merged into the whole config.
        if not isinstance(values or {}, dict if package == "_global_" else dict | list):
            raise ValueError("it is not made of lines of the form 'key: value'")
        config = OmegaConf.create({} if values is None else values)
    except yaml.reader.ReaderError as error:
        raise InputError(f"Cannot read {file} ({error.reason}). Save it as UTF-8.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {file}: {str(error).splitlines()[0]}.") from None
    return ConfigResult(source.provider, source.full_path(), config, header)


def _keep_text(node: yaml.Node | None, key: str) -> None:
    if isinstance(node, yaml.MappingNode):
        for name, value in node.value:
            _keep_text(name, key)
            _keep_text(value, f"{key}.{name.value}".lstrip("."))
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _keep_text(item, key)
    elif node and node.tag.endswith((":int", ":float", ":bool")) and _is_text(key):
        node.tag = "tag:yaml.org,2002:str"


class _Folder(file_config_source.FileConfigSource):
    load_config = _read


class _Package(importlib_resources_config_source.ImportlibResourcesConfigSource):
    load_config = _read


def source_class(registry: SourcesRegistry, scheme: str) -> type[ConfigSource]:
    return {"file": _Folder, "pkg": _Package}.get(scheme) or registry.types[scheme]
