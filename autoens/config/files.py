"""The YAML files. A built-in one is parsed once, and by libyaml: OmegaConf's parser is ten times slower."""

import io
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from autoens.errors import ConfigError

_PACKAGE = Path(__file__).parents[1]
# A wheel holds conf/ inside the package; a checkout holds it beside.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def read_built_in(file: Path) -> Any:
    """Unlike OmegaConf, this reads `1e-3` as text. A test holds that no built-in file is affected."""
    return deepcopy(_parsed(file))


class BuiltInSource(FileConfigSource):
    def load_config(self, config_path: str) -> ConfigResult:
        file = Path(self.path, self._normalize_file_name(config_path))
        header = self._get_header_dict(file.read_text(encoding="utf-8"))
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(_parsed(file)), header)


class UsersSource(FileConfigSource):
    """Hydra's own would miss the header behind a byte-order mark."""

    def load_config(self, config_path: str) -> ConfigResult:
        file = Path(self.path, self._normalize_file_name(config_path))
        try:
            text = file.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise ConfigError(f"{file} is not text in UTF-8. Save it again, as UTF-8.") from error
        stream = io.StringIO(text)
        stream.name = str(file)  # for YAML's errors
        return ConfigResult(
            self.provider, self.full_path(), OmegaConf.load(stream), self._get_header_dict(text)
        )


@cache
def _parsed(file: Path) -> Any:
    return yaml.load(file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
