"""One attempt at a task, as a run's folder keeps it and as a report shows it."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from swe_tasks.export.instructions import own_instruction
from swe_tasks.harness.contract.hashing import content_hash
from swe_tasks.pipeline.result_file import AgentRun, Message
from swe_tasks.task.folder import Task
from swe_tasks.task.notes import Note
from swe_tasks.text import as_utf8

from .settings import AgentSettings

_SHOWN_CHARACTERS = 2000  # of a message; the trajectory's file has all of it
_SHOWN_PROMPT_CHARACTERS = 20_000
# By mini-swe-agent's word for an ending.
_ENDINGS = {
    "Submitted": "submitted",
    "TimeExceeded": "time-limit",
    "RepeatedFormatError": "no-tool-call",
    "ContextWindowExceededError": "context-limit",
}
_WHY_STOPPED = {
    "step-limit": "It has used up --max-steps.",
    "cost-limit": "It has used up --max-cost.",
    "time-limit": "It has used up --max-seconds.",
    "context-limit": "It has filled the model's context.",
    "no-tool-call": "Several answers in a row held no valid call of its tool. Check that the "
    "model and its server support tool calls.",
}


class Attempt(BaseModel):
    """What has come of an attempt. Its file holds this beside the agent's trajectory."""

    model_config = ConfigDict(frozen=True)

    id: str
    number: int
    seen: str  # from `what_is_seen`
    instruction: str  # "full" or "brief"
    patch: str = ""
    error: str = ""  # the agent, the provider or the machine has failed
    seconds: float = 0.0


def what_is_seen(task: Task, instruction: str) -> str:
    """A hash of what an agent gets of a task. Its attempts hold for as long as that stays."""
    snapshot = task.manifest.snapshot
    origin = snapshot.commit or snapshot.wheel
    return content_hash("", own_instruction(task, instruction), origin, task.base)


def agent_run(attempt: Attempt, trajectory: dict[str, Any], settings: AgentSettings) -> AgentRun:
    """An attempt for a report, with its long messages cut."""
    info = trajectory.get("info", {})
    stats = info.get("model_stats", {})
    steps = stats.get("api_calls", 0)
    ending = _ENDINGS.get(info.get("exit_status"), "error")
    if info.get("exit_status") == "LimitsExceeded":
        ending = "step-limit" if steps >= settings.max_steps else "cost-limit"
    messages: list[Message] = []
    for message in trajectory.get("messages", []):
        if message.get("extra", {}).get("interrupt_type") == "FormatError":
            messages.append(_refused_answer(message["extra"].get("response")))
        if message.get("role") not in ("system", "exit"):
            limit = _SHOWN_CHARACTERS if messages else _SHOWN_PROMPT_CHARACTERS
            messages.append(_shown(message, limit))
    return AgentRun(
        ending="error" if attempt.error else ending,
        steps=steps,
        cost=stats.get("instance_cost", 0),
        seconds=attempt.seconds,
        messages=messages,
    )


def stop_warnings(run: AgentRun) -> list[Note]:
    """A warning if the agent has not ended the attempt itself."""
    if run.ending not in _WHY_STOPPED:
        return []
    message = (
        f"The agent did not submit, and its edits so far were graded. {_WHY_STOPPED[run.ending]}"
    )
    return [Note(code="agent-stopped", message=message)]


def _shown(message: dict[str, Any], limit: int) -> Message:
    extra = message.get("extra", {})
    if "raw_output" in extra:
        ending = extra.get("exception_info") or f"exit status {extra.get('returncode')}"
        return Message(
            role="output",
            text=_cut(f"{extra['raw_output'].rstrip()}\n[{ending}]".lstrip("\n"), limit),
        )
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(str(part.get("text", "")) for part in content)
    commands = [_cut(str(action.get("command")), limit) for action in extra.get("actions", [])]
    role = "prompt" if message.get("role") == "user" else "model"
    return Message(role=role, text=_cut(content, limit), commands=commands)


def _refused_answer(response: Any) -> Message:
    """An answer without a valid command. The agent keeps it only as the provider has sent it."""
    try:
        text = response["choices"][0]["message"]["content"]
    except (LookupError, TypeError):
        text = response
    return Message(role="model", text=_cut(str(text or ""), _SHOWN_CHARACTERS))


def _cut(text: str, limit: int) -> str:
    if len(text) > limit:
        half = limit // 2
        text = f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"
    return as_utf8(text)
