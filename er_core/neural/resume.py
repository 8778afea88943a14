"""The state of an unfinished training run, in one safetensors file."""

import json
import logging
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from er_core.method import TRAINING_LOG
from er_core.storage import FORMAT_VERSION

SAVE_EVERY_SECONDS = 30


class Checkpoint:
    """Holds nested dicts and lists of tensors and plain values, such as `state_dict()` gives.

    `run` stands for the data, settings and seed: a state saved by any other run is not resumed.
    Without a folder, nothing is kept.
    """

    def __init__(self, folder: Path | None, run: str) -> None:
        self._path = folder and folder / "training.safetensors"
        self._owner = {"format_version": str(FORMAT_VERSION), "run": run}
        self._last = monotonic()

    @property
    def due(self) -> bool:
        return self._path is not None and monotonic() - self._last >= SAVE_EVERY_SECONDS

    def save(self, state: dict[str, Any]) -> None:
        if self._path is None:
            return
        tensors: dict[str, torch.Tensor] = {}
        layout = json.dumps(_pack(state, tensors))
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(".draft")
        save_file(tensors, draft, {**self._owner, "layout": layout})
        draft.replace(self._path)
        self._last = monotonic()

    def load(self) -> dict[str, Any] | None:
        """The last state saved, with its tensors on the CPU; None if there is no usable one."""
        if self._path is None or not self._path.is_file():
            return None
        try:
            with safe_open(self._path, "pt") as file:
                saved = file.metadata() or {}
                if not self._owner.items() <= saved.items():
                    return None
                state = _unpack(json.loads(saved["layout"]), file)
        except SafetensorError:
            logging.getLogger(TRAINING_LOG).warning("%s is damaged; training starts again.", self._path)
            return None
        logging.getLogger(TRAINING_LOG).info("Resuming from %s.", self._path)
        return state


def random_state() -> list[torch.Tensor]:
    """That of torch's generators: the CPU's, then each GPU's."""
    return [torch.get_rng_state(), *torch.cuda.get_rng_state_all()]


def restore_random_state(state: list[torch.Tensor]) -> None:
    torch.set_rng_state(state[0])
    torch.cuda.set_rng_state_all(state[1 : 1 + torch.cuda.device_count()])


def _pack(value: Any, tensors: dict[str, torch.Tensor]) -> Any:
    if isinstance(value, torch.Tensor):
        # A copy, since safetensors refuses tensors that share memory, as tied weights do.
        tensors[name := str(len(tensors))] = value.detach().to("cpu", copy=True).contiguous()
        return {"tensor": name}
    if isinstance(value, dict):  # as pairs, since an optimizer's keys are numbers
        return {"items": [[key, _pack(item, tensors)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [_pack(item, tensors) for item in value]
    return value


def _unpack(value: Any, file: Any) -> Any:
    if isinstance(value, list):
        return [_unpack(item, file) for item in value]
    if not isinstance(value, dict):
        return value
    if "tensor" in value:
        return file.get_tensor(value["tensor"]).clone()
    return {key: _unpack(item, file) for key, item in value["items"]}
