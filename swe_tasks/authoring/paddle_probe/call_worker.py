"""Make calls in a wheel's environment, each in a fork. Run as a script: it can't import us.

Reads a JSON list of requests on stdin, and answers each with one line of JSON on stdout.
"""

import gc
import json
import os
import resource
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

Message = dict[str, Any]

# An operator that computes a size from an empty shape may ask for all of the machine's memory.
_MEMORY_BYTES = 8 << 30
_MAX_VALUES = 2000


def main() -> None:
    timeout, requests = int(sys.argv[1]), json.load(sys.stdin)
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # operators print
    warnings.simplefilter("ignore")
    np, paddle = import_module("numpy"), import_module("paddle")
    paddle.disable_signal_handler()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    caller = Caller(np, paddle)
    # What the first call loads, no fork has to load again.
    list(caller.steps({"call": "x * x", "numpy": "", "inputs": {"x": "np.ones(2, 'float32')"}}))
    gc.freeze()
    for request in requests:
        print(json.dumps(in_fork(caller.steps, request, timeout)), file=answers)


def in_fork(
    steps: Callable[[Message], Iterator[Message]], request: Message, timeout: int
) -> Message:
    """Make one call in a fork, and return what each of its steps did.

    Each step is reported as it ends, so a crash in the backward pass keeps the outputs.
    """
    reading, writing = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            signal.alarm(timeout)
            if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
                resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
            with os.fdopen(writing, "w", buffering=1) as pipe:
                for step in steps(request):
                    print(json.dumps(step), file=pipe)
        finally:
            os._exit(0)
    os.close(writing)
    answer: Message = {}
    with os.fdopen(reading) as pipe:
        for line in pipe:
            if line.endswith("\n"):  # a crash may cut the last line short
                answer.update(json.loads(line))
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    death = {
        "status": "timeout" if code == -signal.SIGALRM else "crashed",
        "message": signal.Signals(-code).name if code < 0 else f"exit status {code}",
    }
    if "forward" not in answer:
        answer["forward"] = death
    elif answer["forward"]["status"] == "returned":
        answer.setdefault("backward", death)
    return answer


class Caller:
    """Makes a call with numpy and with Paddle, forward and backward."""

    def __init__(self, np: Any, paddle: Any) -> None:
        self.np, self.paddle = np, paddle

    def steps(self, request: Message) -> Iterator[Message]:
        np, paddle = self.np, self.paddle
        arrays = {name: eval(source, {"np": np}) for name, source in request["inputs"].items()}
        if request["numpy"]:
            names = {"np": np, **{name: array.copy() for name, array in arrays.items()}}
            yield {"numpy": self._attempt(lambda: _numbered(eval(request["numpy"], names)))}
        tensors: Message = {}
        outputs: Message = {}

        def forward() -> Message:
            for name, array in arrays.items():
                tensors[name] = paddle.to_tensor(array, stop_gradient=array.dtype.kind not in "fc")
            names = {"paddle": paddle, "F": paddle.nn.functional, **tensors}
            outputs.update(_numbered(eval(request["call"], names)))
            return outputs

        def backward() -> Message:
            # Not `sum().backward()`, which would blame every operator for a fault in `sum`.
            roots = [out for out in outputs.values() if self._is_differentiable(out)]
            seeds = [paddle.to_tensor(np.ones(out.shape, _dtype(out))) for out in roots]
            if roots:
                paddle.autograd.backward(roots, seeds)
            return {name: x.grad for name, x in tensors.items() if x.grad is not None}

        result = self._attempt(forward)
        yield {"forward": result}
        if result["status"] == "returned":
            yield {"backward": self._attempt(backward)}

    def _is_differentiable(self, out: Any) -> bool:
        is_tracked = isinstance(out, self.paddle.Tensor) and not out.stop_gradient
        return is_tracked and _dtype(out).startswith(("float", "complex"))

    def _attempt(self, step: Callable[[], Message]) -> Message:
        try:
            arrays = {name: self._describe(value) for name, value in step().items()}
        except Exception as error:
            text = " ".join(str(error).split())[:300]
            return {"status": "raised", "message": f"{type(error).__name__}: {text}"}
        return {"status": "returned", "arrays": arrays}

    def _describe(self, value: Any) -> Message:
        np = self.np
        if not isinstance(value, self.paddle.Tensor):
            value = np.asarray(value)
        shape, values = list(value.shape), []
        if 0 not in shape:
            flat = np.array(value).ravel()[:_MAX_VALUES]
            if flat.dtype.kind == "c":
                flat = np.stack([flat.real, flat.imag], -1).ravel()
            values = [float(f"{number:.7g}") for number in flat.astype("float64")]
        return {"shape": shape, "dtype": _dtype(value), "values": values}


def _numbered(result: Any) -> Message:
    """Return a call's outputs by their position."""
    parts = result if isinstance(result, list | tuple) else [result]
    return {str(number): part for number, part in enumerate(parts)}


def _dtype(value: Any) -> str:
    return str(value.dtype).removeprefix("paddle.")


if __name__ == "__main__":
    main()
