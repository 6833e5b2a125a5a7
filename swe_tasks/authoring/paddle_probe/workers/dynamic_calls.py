"""Make calls with Paddle in dynamic mode, and with numpy."""

from collections.abc import Iterator
from importlib import import_module
from operator import attrgetter
from typing import Any

from .arrays import ask_numpy, attempt, dtype, inputs, np, numbered
from .forks import Message, in_fork, serve


class DynamicCaller:
    def __init__(self) -> None:
        self.paddle = import_module("paddle")
        self.paddle.disable_signal_handler()
        # What the first call loads, no fork has to load again.
        list(self._steps({"call": "x * x", "numpy": "", "inputs": {"x": "np.ones(2, 'float32')"}}))

    def answer(self, request: Message, timeout: int) -> Message:
        if request["requires"]:
            try:
                attrgetter(request["requires"])(self.paddle)
            except AttributeError:
                return {"forward": {"status": "absent"}}
        return in_fork(self._steps, request, timeout)

    def _steps(self, request: Message) -> Iterator[Message]:
        paddle = self.paddle
        if request["numpy"]:
            yield {"numpy": ask_numpy(request)}
        tensors: Message = {}
        outputs: Message = {}

        def forward() -> Message:
            for name, array in inputs(request).items():
                tensors[name] = paddle.to_tensor(array, stop_gradient=array.dtype.kind not in "fc")
            names = {"paddle": paddle, "F": paddle.nn.functional, **tensors}
            outputs.update(numbered(eval(request["call"], names)))
            return outputs

        def backward() -> Message:
            # Not `sum().backward()`, which would blame every operator for a fault in `sum`.
            roots = [out for out in outputs.values() if self._is_differentiable(out)]
            seeds = [paddle.to_tensor(np.ones(out.shape, dtype(out))) for out in roots]
            if roots:
                paddle.autograd.backward(roots, seeds)
            return {name: x.grad for name, x in tensors.items() if x.grad is not None}

        result = attempt(forward)
        yield {"forward": result}
        if result["status"] == "returned":
            yield {"backward": attempt(backward)}

    def _is_differentiable(self, out: Any) -> bool:
        is_tracked = isinstance(out, self.paddle.Tensor) and not out.stop_gradient
        return is_tracked and dtype(out).startswith(("float", "complex"))


if __name__ == "__main__":
    serve(DynamicCaller)
