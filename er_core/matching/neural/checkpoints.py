"""Finding a pretrained model's files, on disk or on the Hugging Face hub."""

import os
from pathlib import Path

from er_core.errors import UserError, import_extra


def checkpoint_file(checkpoint: str, file_name: str) -> Path:
    """A file of a local folder or of a hub repository. The network is used only for a file not yet cached."""
    if (folder := Path(checkpoint).expanduser()).is_dir():
        if not (folder / file_name).is_file():
            raise UserError(f"The checkpoint {checkpoint!r} has no {file_name}.")
        return folder / file_name
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read when the library is imported
    hub = import_extra("huggingface_hub", "neural")
    try:
        cached = hub.try_to_load_from_cache(checkpoint, file_name)
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(checkpoint, file_name))
    except (OSError, ValueError) as error:
        raise UserError(
            f"The checkpoint {checkpoint!r} is not on disk, and its {file_name} could not be downloaded from "
            "huggingface.co. Check the name and the connection, or set `checkpoint` to a local copy."
        ) from error
