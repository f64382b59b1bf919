"""How a toy classifier trains. This module is light."""

from pydantic import Field

from ..contract.options import Options


class ToyOptions(Options):
    epochs: int = Field(200, ge=1, le=100_000, description="Steps of gradient descent, each on all the records.")
