"""Make calls with PyTorch."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from .arrays import attempt, inputs, numbered
from .forks import Message, in_fork, serve


class TorchCaller:
    def __init__(self) -> None:
        self.torch = import_module("torch")

    def answer(self, request: Message, timeout: int) -> Message:
        return in_fork(self._steps, request, timeout)

    def _steps(self, request: Message) -> Iterator[Message]:
        torch = self.torch
        tensors: Message = {}
        outputs: Message = {}

        def forward() -> Message:
            for name, array in inputs(request).items():
                tensors[name] = torch.tensor(array, requires_grad=array.dtype.kind in "fc")
            names = {"torch": torch, "F": torch.nn.functional, **tensors}
            outputs.update(numbered(eval(request["call"], names)))
            return {name: self._as_array(out) for name, out in outputs.items()}

        def backward() -> Message:
            roots = [out for out in outputs.values() if getattr(out, "requires_grad", False)]
            if roots:
                torch.autograd.backward([out.real.sum() for out in roots])
            return {n: self._as_array(x.grad) for n, x in tensors.items() if x.grad is not None}

        result = attempt(forward)
        yield {"forward": result}
        if result["status"] == "returned":
            yield {"backward": attempt(backward)}

    def _as_array(self, value: Any) -> Any:
        return value.numpy(force=True) if isinstance(value, self.torch.Tensor) else value


if __name__ == "__main__":
    serve(TorchCaller)
