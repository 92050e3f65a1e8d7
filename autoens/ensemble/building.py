"""From a kind and its flat parameters, as `config/grammar.py` makes them, to an estimator."""

import re
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from autoens.errors import ConfigError, did_you_mean
from autoens.learners import LEARNERS
from autoens.learners.engineered import engineer
from autoens.learners.pretrained import Loaded, PretrainedClassifier, PretrainedRegressor

Params = Mapping[str, Any]

_WRAPPING = {"features", "target"}
_KEYWORDS = {"search", "each", "start", "share"}
# What YAML calls the parameters that hold other estimators. For kind sklearn, `estimator` is a path.
_SLOTS = {"estimator": "of", "estimators": "of", "final_estimator": "layers"}
_MOST_FITS = 1_000_000


def build(kind: str, params: Params, classify: bool, seed: int, key: str | None = None) -> Any:
    """`key` is where the learner stands in the config, for the message that refuses a bad parameter.

    Any learner takes `features` and `target`, which wrap it in what is made inside each fold.
    """
    return _Builder(classify, seed).learner(key or kind, {**params, "kind": kind}).estimator


@dataclass(frozen=True)
class _Built:
    estimator: Any
    fits: int  # of innermost learners, in one fit of this


@dataclass(frozen=True)
class _Builder:
    classify: bool
    seed: int

    def learner(self, key: str, flat: Params) -> _Built:
        params, groups = _unflatten(flat)
        kind = params.pop("kind")
        known = _parameter_names(kind)
        for name in (*params, *groups):
            if name not in known:
                hint = did_you_mean(name, known | _KEYWORDS)
                raise ConfigError(f"Unknown setting '{key}.{name}': {kind} has no such parameter.{hint}")
        if "of" in params:
            raise ConfigError(f"{key}.start cannot vary 'of'. Write one learner for each.")
        nested, fits = self._nested(key, kind, groups)
        if nested and params.get("cv") == "prefit":
            nested["estimators"] = [_prefit(key, *pair) for pair in nested["estimators"]]
        for name, entries in groups.items():  # of a parameter that is a mapping, such as `params.C`
            params[name] = (params[name] if isinstance(params.get(name), dict) else {}) | entries
        try:
            estimator = LEARNERS[kind].build(self.classify, params | nested, self.seed)
            estimator._validate_params()
            wrapped = engineer(estimator, params.get("features"), params.get("target"))
        except ValueError as error:
            raise ConfigError(_refusal(key, error)) from error
        if nested:
            fits *= _repeats(estimator)
        if fits > _MOST_FITS:
            raise ConfigError(f"{key} would fit {fits:,} models at a time, and the limit is {_MOST_FITS:,}.")
        return _Built(wrapped, fits)

    def _nested(self, key: str, kind: str, groups: dict[str, dict[str, Any]]) -> tuple[dict[str, Any], int]:
        """Take the nested learners out of `groups`, and give them under scikit-learn's names."""
        if "of" not in groups:
            return {}, 1
        if "estimator" in LEARNERS[kind].parameter_names():
            member = self._member(key, "of", groups.pop("of"))
            return {"estimator": member.estimator}, member.fits
        members, fits = self._members(f"{key}.of", groups.pop("of"))
        if "layers" not in groups:
            return {"estimators": members}, fits
        layers = []
        for number, flat in _unflatten(groups.pop("layers"))[1].items():
            layer, more = self._members(f"{key}.layers.{number}", flat)
            layers.append((number, [(f"{name}@{number}", estimator) for name, estimator in layer]))
            fits += more
        above = [layer for _, layer in sorted(layers, key=lambda pair: (len(pair[0]), pair[0]))]
        final = above.pop()[0][1] if len(above[-1]) == 1 else "mean"
        return {"estimators": members, "layers": above, "final_estimator": final}, fits

    def _member(self, key: str, name: str, flat: Params) -> _Built:
        if flat.get("kind") not in LEARNERS:
            raise ConfigError(f"A parameter is set for {key}.{name}, but there is no such learner.")
        return replace(self, seed=zlib.crc32(name.encode(), self.seed) >> 1).learner(f"{key}.{name}", flat)

    def _members(self, key: str, flat: Params) -> tuple[list[tuple[str, Any]], int]:
        """In the order in which they were written, which is that of their kinds."""
        groups = _unflatten(flat)[1]
        written = [name.partition(".")[0] for name in flat if name.partition(".")[2] in ("kind", "")]
        built = {
            name: self._member(key, name, groups.get(name, {})) for name in dict.fromkeys([*written, *groups])
        }
        return [(name, one.estimator) for name, one in built.items()], sum(one.fits for one in built.values())


def _unflatten(flat: Params) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """One level: the plain names, and the dotted ones by their first word."""
    plain, groups = {}, defaultdict[str, dict[str, Any]](dict)
    for name, value in flat.items():
        head, dot, rest = name.partition(".")
        if dot:
            groups[head][rest] = value
        else:
            plain[name] = value
    return plain, dict(groups)


def _prefit(key: str, name: str, member: Any) -> tuple[str, Any]:
    """A run loads its models only after it has checked the parameters."""
    if not isinstance(member, PretrainedClassifier | PretrainedRegressor):
        raise ConfigError(
            f"{key}.cv can be prefit only over members of kind pretrained, which {name} is not."
        )
    return name, member.model.adopted if isinstance(member.model, Loaded) else member


def _parameter_names(kind: str) -> set[str]:
    names = LEARNERS[kind].parameter_names()
    if kind != "sklearn":
        names = {_SLOTS.get(name, name) for name in names}
    return names | _WRAPPING


def _repeats(ensemble: Any) -> int:
    """How often an ensemble fits each of its members."""
    folds = getattr(ensemble, "cv", None)
    return folds + 1 if isinstance(folds, int) else getattr(ensemble, "n_estimators", 1)


def _refusal(key: str, error: ValueError) -> str:
    """The full key, in place of scikit-learn's "The 'l2' parameter of LinearClassifier"."""
    message = " ".join(str(error).split())
    if named := re.match(r"(?:The '(\w+)' parameter of \w+|(\w+)) (must .*)", message):
        rule, _, got = re.sub(r"[.;,] [Gg]ot ", "\n", named[3]).partition("\n")
        hint = did_you_mean(got.removesuffix(" instead.").strip("'."), re.findall(r"'(\w+)'", rule))
        return f"{key}.{named[1] or named[2]} {named[3]}{hint}"
    return f"{key}: {message}"
