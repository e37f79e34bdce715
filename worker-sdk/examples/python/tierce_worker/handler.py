"""Describes a function to the center, and calls it with the center's JSON."""

import inspect
import json
from collections.abc import Awaitable, Callable, Iterable
from datetime import date
from typing import Any, NamedTuple

from tierce.v1 import workers_pb2


class Type(NamedTuple):
    name: str
    schema: dict[str, object]
    convert: Callable[[Any], object]  # JSON has no dates, and lets 1.0 be an integer and 1 a float.


TYPES = {
    str: Type("string", {"type": "string"}, str),
    int: Type("int64", {"type": "integer", "minimum": -(2**63), "maximum": 2**63 - 1}, int),
    float: Type("float64", {"type": "number"}, float),
    bool: Type("bool", {"type": "boolean"}, bool),
    date: Type("date", {"type": "string", "format": "date"}, date.fromisoformat),
}


class Handler:
    """An async function offered as `bean.method`. Handlers may share a name if their parameters' types differ."""

    def __init__(self, name: str, function: Callable[..., Awaitable[object]]) -> None:
        bean, _, method = name.partition(".")
        if not (bean and method and inspect.iscoroutinefunction(function)):
            raise ValueError(f"{name}: a handler needs a name like bean.method, and an async function")
        self._function = function
        self._types: list[Type] = []
        self.description = workers_pb2.Handler(bean=bean, method=method, doc=inspect.getdoc(function) or "")
        for parameter in inspect.signature(function, eval_str=True).parameters.values():
            type_ = TYPES.get(parameter.annotation)
            if type_ is None or parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                raise TypeError(f"{name}: {parameter.name} must be a positional str, int, float, bool or date")
            self._types.append(type_)
            self.description.parameters.add(name=parameter.name, type=type_.name, schema=json.dumps(type_.schema))
        self.signature = (bean, method, *(type_.name for type_ in self._types))

    async def call(self, args: Iterable[str]) -> str:
        values = [type_.convert(json.loads(arg)) for type_, arg in zip(self._types, args, strict=True)]
        result = await self._function(*values)
        return json.dumps(result, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=date.isoformat)
