"""Set up mini-swe-agent, and let it make one attempt in a `Workplace`."""

import json
import logging
import math
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from swe_tasks.errors import MachineError, UsageError
from swe_tasks.harness.contract.paths import TESTBED

from .secrets import Secrets
from .settings import AgentSettings
from .workplace import Workplace

# The agent and its library for providers read these as they are imported or called.
os.environ.setdefault("MSWEA_SILENT_STARTUP", "1")
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # or it fetches a list of prices
try:
    import litellm.cost_calculator  # the agent prices each call with it, but does not import it
    import yaml
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.config import builtin_config_dir, get_config_from_spec
    from minisweagent.environments.docker import DockerEnvironment
    from minisweagent.models import get_model
    from minisweagent.utils.serialize import recursive_merge
except ImportError:
    raise UsageError(
        "run needs mini-swe-agent. Run: pip install 'mini-swe-agent>=2.4.6,<3'"
    ) from None

logger = logging.getLogger(__name__)

_DEFAULT_CONFIG = builtin_config_dir / "mini.yaml"  # its prompt takes the edits where they are
_TRIES_OF_A_CALL = "5"  # about 20 s, where the agent's own default takes 4 minutes
_CALL_SECONDS = 600
_ERROR_CHARACTERS = 1000
_TOO_LONG = "ContextWindowExceededError"


class AgentResult(NamedTuple):
    """What an attempt has left, apart from its edits."""

    trajectory: dict[str, Any]  # in mini-swe-agent's own format
    error: str  # why the agent or the provider has failed, if it has


class MiniAgent:
    """mini-swe-agent with one model and configuration. Any thread may make an attempt."""

    def __init__(self, settings: AgentSettings, base_url: str, specs: Sequence[str]) -> None:
        """`specs` are files or KEY=VALUE pairs, as the agent's own `--config` takes them."""
        os.environ.setdefault("MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT", _TRIES_OF_A_CALL)
        litellm.suppress_debug_info = True  # it goes to stdout
        self._settings = settings
        own_config = recursive_merge(*map(_read_spec, specs))
        self._config = _full_config(settings, base_url, own_config)
        self.secrets = Secrets(os.environ, self._config)
        self.own_config: dict[str, Any] = self.secrets.hide_in(_as_json(own_config))
        _divert_logs(self.secrets)
        try:
            self._new_agent(None)
        except (ValueError, TypeError) as error:
            problem = self.secrets.hide(str(error))
            raise UsageError(
                f"mini-swe-agent refuses its settings: {problem}. Check --config."
            ) from None
        if not self._config["model"].get("model_class"):
            _check_provider(self._config["model"])

    def attempt(
        self, instruction: str, workplace: Workplace, on_step: Callable[[int], None]
    ) -> AgentResult:
        """Let the agent work until it submits, meets a limit or fails."""
        environment = _Environment(workplace, self._settings, self._config)
        agent = self._new_agent(environment)
        environment.on_command = lambda: on_step(agent.n_calls)
        error = ""
        try:
            agent.run(instruction)
        except MachineError as failure:
            error = f"the agent's container has failed: {failure.cause}"
        except Exception as failure:  # each provider has its own
            # A model that fills its context has met a limit, unless the task alone fills it.
            if type(failure).__name__ != _TOO_LONG or agent.n_calls < 2:
                error = f"the agent or its provider has failed: {type(failure).__name__}: {failure}"
        trajectory = self.secrets.hide_in(_as_json(agent.serialize()))
        return AgentResult(trajectory, self.secrets.hide(error)[:_ERROR_CHARACTERS])

    def _new_agent(self, environment: "_Environment | None") -> Any:
        model = get_model(config=self._config["model"])
        # The provider's client has tried several times by then, each for the whole timeout.
        model.abort_exceptions = [*getattr(model, "abort_exceptions", []), litellm.Timeout]
        return DefaultAgent(model, environment, **self._config["agent"])


class _Environment(DockerEnvironment):  # type: ignore[misc]  # its base is untyped
    """The agent's Docker environment, with our container in place of one of its own.

    Its own would outlive a killed run, and would show a failure of the engine to the model.
    """

    def __init__(
        self, workplace: Workplace, settings: AgentSettings, config: dict[str, Any]
    ) -> None:
        variables = {name: str(value) for name, value in config["environment"]["env"].items()}
        super().__init__(image=workplace.image, cwd=TESTBED, env=variables)
        self.on_command: Callable[[], None] = lambda: None
        self._workplace = workplace
        self._command_seconds = settings.command_timeout
        self._deadline = time.monotonic() + settings.max_seconds

    def _start_container(self) -> None:
        """Start none."""

    def get_template_vars(self, **kwargs: Any) -> dict[str, Any]:
        # Its own describe this machine, which the model has no business with.
        variables: dict[str, Any] = super().get_template_vars(**kwargs)
        return variables | {"system": "Linux", "node": "", "release": "", "version": ""}

    def execute(
        self, action: dict[str, Any], cwd: str = "", *, timeout: int | None = None
    ) -> dict[str, Any]:
        self.on_command()
        seconds = max(min(self._command_seconds, self._deadline - time.monotonic()), 1)
        text, status = self._workplace.run(str(action.get("command", "")), seconds, self.config.env)
        output = {"output": text, "returncode": status, "exception_info": ""}
        if status is None:
            output |= {"returncode": -1, "exception_info": f"It was stopped after {seconds:.0f} s."}
        self._check_finished(output)
        return output


def _read_spec(spec: str) -> dict[str, Any]:
    name = spec.partition("=")[0]  # the value may be a key
    try:
        if os.path.isfile(spec):  # the agent itself finds a file only if it ends in .yaml
            config = yaml.safe_load(Path(spec).read_bytes())
        else:
            config = get_config_from_spec(spec)
    except FileNotFoundError:
        raise UsageError(
            f"--config {name} does not exist. Name a YAML file, or give KEY=VALUE."
        ) from None
    except (ValueError, yaml.YAMLError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise UsageError(
            f"--config {name} can't be read{place}. Save it as YAML in UTF-8."
        ) from None
    if not isinstance(config, dict) or not all(isinstance(part, dict) for part in config.values()):
        raise UsageError(
            f"--config {name} must hold settings under `agent`, `model` or `environment`."
        )
    return config


def _full_config(settings: AgentSettings, base_url: str, own: dict[str, Any]) -> dict[str, Any]:
    """The agent's defaults, then ours, then the user's, and last what the flags say."""
    name = settings.model
    arguments: dict[str, Any] = {"timeout": min(_CALL_SECONDS, settings.max_seconds)}
    if base_url:
        name = f"openai/{name.removeprefix('openai/')}"
        arguments["api_base"] = base_url
        # The client wants a key, even if the server doesn't.
        os.environ.setdefault("OPENAI_API_KEY", "none")
    defaults = {"model": {"cost_tracking": "ignore_errors", "model_kwargs": arguments}}
    flags = {
        "model": {"model_name": name},
        "agent": {
            "step_limit": settings.max_steps,
            "cost_limit": settings.max_cost,
            "wall_time_limit_seconds": math.ceil(settings.max_seconds),
            "output_path": None,
        },
    }
    config: dict[str, Any] = recursive_merge(
        get_config_from_spec(_DEFAULT_CONFIG), defaults, own, flags
    )
    return config


def _check_provider(model: dict[str, Any]) -> None:
    """Raise unless the model's name tells where it is to be found."""
    name = model["model_name"]
    try:
        litellm.get_llm_provider(name, model["model_kwargs"].get("custom_llm_provider"))
    except litellm.exceptions.BadRequestError:
        raise UsageError(
            f"no provider is known for the model {name}. Write it as PROVIDER/NAME, or give its "
            "server's address in --base-url."
        ) from None


def _as_json(document: object) -> Any:
    return json.loads(json.dumps(document, default=str))


def _divert_logs(secrets: Secrets) -> None:
    """Have the libraries' warnings go to our log, without the keys that they may quote."""
    logging.getLogger().addHandler(_Diverter(secrets))
    for name in ("LiteLLM", "minisweagent"):
        logging.getLogger(name).handlers.clear()


class _Diverter(logging.Handler):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__(logging.WARNING)
        self._secrets = secrets

    def emit(self, record: logging.LogRecord) -> None:
        if not record.name.startswith("swe_tasks"):
            logger.info("%s: %s", record.name, self._secrets.hide(record.getMessage()))
