"""How a run was started. Its plan keeps that, so that `resume=RUN` and `replay=RUN` need nothing more."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser

from autoens.cli.run_folder import PLAN, RunFolder
from autoens.config.overrides import quote_text
from autoens.errors import ConfigError

_REPEATING = ("resume", "replay")
_CHOSEN_WHOLE = {"executor", "ensemble"}  # groups whose keys depend on the option
_CLOCK_KEYS = ("budget.seconds", "budget.trials")


def key_of(override: str) -> str:
    return override.lstrip("+").partition("=")[0]


@dataclass(frozen=True)
class Invocation:
    overrides: list[str]
    config_dir: Path | None

    def value(self, key: str) -> str | None:
        """As it was last written."""
        values = [each.partition("=")[2] for each in self.overrides if key_of(each) == key]
        return values[-1] if values and values[-1] != "null" else None

    def with_default(self, override: str) -> "Invocation":
        return replace(self, overrides=[override, *self.overrides])

    def with_earlier_run(self) -> "Invocation":
        """Under `resume` or `replay`, the earlier run's settings hold, but for those given anew."""
        match [key for key in _REPEATING if self.value(key)]:
            case []:
                return self
            case [key]:
                return self._repeating(key)
        raise ConfigError("Give resume or replay, not both.")

    def to_plan(self) -> dict[str, Any]:
        return {
            "overrides": list(filter(_is_kept, self.overrides)),
            "config_dir": self.config_dir and str(self.config_dir.absolute()),
        }

    def _repeating(self, key: str) -> "Invocation":
        parsed = OverridesParser.create().parse_override(f"{key}={self.value(key)}")
        if parsed.is_sweep_override():
            raise ConfigError(f"{key} takes the folder of one run.")
        folder = RunFolder.named(str(parsed.value()))
        if not (plan := folder.read_plan()) and not self._starts_afresh(key):
            raise ConfigError(
                f"{key}={self.value(key)} has no {PLAN}: it is not a run's folder, or the run never began."
            )
        # A replay has no budget, and another would only change its folds.
        anew = [each for each in self.overrides if key == "resume" or key_of(each) not in _CLOCK_KEYS]
        given = set(map(key_of, anew))
        kept = [
            each for each in plan.get("overrides", ()) if _is_kept(each) and not _is_replaced(each, given)
        ]
        if key == "resume" and "hydra.run.dir" not in given:
            kept.append(quote_text(f"hydra.run.dir={folder.path}"))
        stored_dir = Path(str(plan["config_dir"])) if plan.get("config_dir") else None
        return Invocation([*kept, *anew], self.config_dir or stored_dir)

    def _starts_afresh(self, key: str) -> bool:
        """A run that was killed in its first second has left nothing, but its command may be given again."""
        return key == "resume" and any(map(self.value, ("data.path", "data", "experiment")))


def _is_replaced(override: str, given: set[str]) -> bool:
    """`executor=threads` also replaces an earlier `executor.address`."""
    key = key_of(override)
    return key in given or key.partition(".")[0] in given & _CHOSEN_WHOLE


def _is_kept(override: str) -> bool:
    """Trust is given anew each time, and a tracking address may hold a password."""
    key = key_of(override)
    private = key == "trust" or (key == "tracking.uri" and "@" in override)
    return not (private or key in _REPEATING or key.startswith("hydra"))
