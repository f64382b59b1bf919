"""Reaching the Hugging Face hub without waiting long for one that does not answer."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from huggingface_hub import constants, model_info
from huggingface_hub.errors import HfHubHTTPError


@contextmanager
def offline_unless_answered(repository: str) -> Iterator[None]:
    """Asks once. With no answer, the block gets only what was downloaded earlier.

    Left alone, the client retries each file for minutes, and asks for a list of files with no time limit.
    """
    before = constants.HF_HUB_OFFLINE
    try:
        with suppress(HfHubHTTPError):  # A refusal is an answer too.
            model_info(repository, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    except Exception:  # The client raises its own, its HTTP library's and the system's.
        constants.HF_HUB_OFFLINE = True
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = before
