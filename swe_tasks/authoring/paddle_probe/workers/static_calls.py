"""Make calls in a static program or under `to_static`, with the code that a task's tests use."""

import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from .arrays import ask_numpy, attempt, inputs, numbered
from .forks import Message, in_fork, serve

_MODULE = """\
import paddle
import paddle.nn.functional as F


def call({names}):
    return {code}
"""


class StaticCaller:
    def __init__(self) -> None:
        sys.path += [str(Path(__file__).parents[1] / "templates"), str(Path.cwd())]
        self.routes = import_module("operator_routes")
        self.routes.paddle.disable_signal_handler()

    def answer(self, request: Message, timeout: int) -> Message:
        """Run both passes as one program. If that fails, the forward pass alone shows which did."""
        both = in_fork(partial(self._steps, backward=True), request, timeout)
        if both["forward"]["status"] == "returned":
            return both
        alone = in_fork(partial(self._steps, backward=False), request, timeout)
        if alone["forward"]["status"] == "returned":
            alone["backward"] = both["forward"]
        return alone

    def _steps(self, request: Message, *, backward: bool) -> Iterator[Message]:
        if request["numpy"]:
            yield {"numpy": ask_numpy(request)}
        gradients: Message = {}

        def run() -> Message:
            arrays = inputs(request)
            outputs, found = self.routes.run(
                request["mode"],
                _function(request),
                list(arrays.values()),
                backward=backward,
                unknown=request["unknown"],
            )
            gradients.update(zip(arrays, found, strict=True))
            return numbered(outputs)

        result = attempt(run)
        yield {"forward": result}
        if result["status"] == "returned":
            yield {
                "backward": attempt(lambda: {n: g for n, g in gradients.items() if g is not None})
            }


def _function(request: Message) -> Any:
    """Return the call as a function in a file, since `to_static` reads its source."""
    source = _MODULE.format(names=", ".join(request["inputs"]), code=request["call"])
    Path("probed_call.py").write_text(source, "utf-8")
    return import_module("probed_call").call


if __name__ == "__main__":
    serve(StaticCaller)
