"""What a run's attempts have in common. Only those with equal settings make up one score."""

from pydantic import BaseModel, ConfigDict


class AgentSettings(BaseModel):
    """The options of `run` that shape an attempt, by the names of their flags."""

    model_config = ConfigDict(frozen=True)

    model: str
    instruction: str
    max_steps: int
    max_seconds: float
    max_cost: float  # in dollars; 0 for no limit
    command_timeout: float
