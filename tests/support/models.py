"""An OpenAI-compatible server on the loopback, whose models follow scripts."""

import contextlib
import json

from .servers import serving

SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


def apply(patch):
    """The command that applies a patch."""
    return f"git apply <<'END_OF_PATCH'\n{patch}END_OF_PATCH"


class Call:
    """One request for a completion."""

    def __init__(self, request):
        self.authorization = request.headers["Authorization"]
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        self.model = body["model"]
        self.messages = body["messages"]
        self.prompt = self.messages[1]["content"]
        self.step = sum(message["role"] == "assistant" for message in self.messages)


@contextlib.contextmanager
def model_server(script):
    """Yield a server's address.

    `script` takes a `Call`. It returns a command, None for an answer without one, or the status
    and the message of a refusal.
    """

    def answer(request):
        call = Call(request)
        command = script(call)
        if isinstance(command, tuple):
            status, message = command
            return status, json.dumps({"error": {"message": message}}).encode()
        message = {"role": "assistant", "content": f"This is step {call.step + 1}."}
        if command is not None:
            function = {"name": "bash", "arguments": json.dumps({"command": command})}
            message["tool_calls"] = [
                {"id": f"c{call.step}", "type": "function", "function": function}
            ]
        completion = {
            "id": "scripted",
            "object": "chat.completion",
            "created": 0,
            "model": call.model,
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1000, "completion_tokens": 1000, "total_tokens": 2000},
        }
        return 200, json.dumps(completion).encode()

    with serving(answer, content_type="application/json") as address:
        yield f"http://{address}/v1"
