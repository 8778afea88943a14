"""How a data set's name becomes a folder."""

from pathlib import Path

from er_core.data.registry import GENERATED, PUBLIC, WDC_DATASETS, check_dataset_name, local_folders
from er_core.workspace import home


def fetch_dataset(name: str) -> Path:
    """The data set's folder: under `ERFLOW_DATA`, or else generated or downloaded once into the workspace."""
    check_dataset_name(name)
    if local := local_folders().get(name):
        return local

    from er_core.data import fetching, wdc  # a local folder needs neither

    if name in WDC_DATASETS:
        return fetching.build_once(home() / "datasets" / "wdc", wdc.build_sets) / name
    if name in GENERATED:
        return fetching.generated(GENERATED[name], home() / "datasets" / name)
    return fetching.downloaded(PUBLIC[name], home() / "datasets" / name)
