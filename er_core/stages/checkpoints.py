"""The versions of the files and pretrained models that a method's settings name."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from er_core.digest import digest_file, digest_folder, digest_value
from er_core.stages.code import reach


def file_versions(module: str, settings: Mapping[str, Any], refresh: bool = False) -> dict[str, str]:
    """By setting: the digest of a file or folder, or the revision of a `checkpoint` on the model hub.

    Either can change while its name stays the same. The hub is asked only to `refresh`, or for a model that
    is not cached; when it cannot be reached, the cached revision stands.
    """
    versions = {}
    for key, value in settings.items():
        if not isinstance(value, str) or not value:
            continue
        path = Path(os.path.expanduser(value))  # noqa: PTH111, as Path.expanduser refuses "~nobody"
        if path.exists():
            versions[key] = digest_value(digest_folder(path)) if path.is_dir() else digest_file(path)
        elif key == "checkpoint" and "huggingface-hub" in reach([module]).libraries:
            versions[key] = _hub_revision(value, refresh)
    return versions


def _hub_revision(name: str, refresh: bool) -> str:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read when the library is imported
    from huggingface_hub.constants import HF_HUB_CACHE

    # The methods load the revision that this file names. Asking for any file updates it, even for none.
    cached = Path(HF_HUB_CACHE, "--".join(["models", *name.split("/")]), "refs", "main")
    if refresh or not cached.is_file():
        from huggingface_hub import hf_hub_download

        with suppress(OSError, ValueError):  # a method says what is wrong with its checkpoint
            hf_hub_download(name, "config.json")
    return cached.read_text() if cached.is_file() else "not downloaded"
