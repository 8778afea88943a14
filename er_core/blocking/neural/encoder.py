"""A sentence-transformers model that reads serialised records, in batches of like length."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers.utils.logging import disable_progress_bar

from er_core.blocking.neural.serialisation import COL, VAL
from er_core.errors import UserError
from er_core.neural.device import BatchLimit, best_device
from er_core.neural.progress import Progress

V = TypeVar("V")
Features = dict[str, Tensor]

TOKENS_AT_ONCE = {"cpu": 768, "cuda": 32_768}
"""A CPU is fastest when a batch stays in its cache."""
TEXTS_AT_ONCE = 16_384
MARKERS = {COL: ";", VAL: ":"}
"""Each marker is one new token, whose embedding starts as that of this punctuation."""


class Encoder(nn.Module, ABC, Generic[V]):
    """`V` is what one record is encoded as. The first module of `model` is its transformer."""

    model_class: ClassVar[Any]

    def __init__(self, model: Any, max_tokens: int) -> None:
        super().__init__()
        if len(model.tokenizer) <= len(model.tokenizer.all_special_ids) + len(MARKERS):
            raise ValueError("no vocabulary")  # transformers makes up an empty one for a missing file
        self.model = model.to(best_device()).float()
        self.max_tokens = min(max_tokens, model[0].max_seq_length)
        self.eval()

    @classmethod
    def pretrained(cls, checkpoint: str, build: Callable[[str], Any], max_tokens: int) -> Self:
        """The model that `build` makes of a folder or a name on the hub, with the markers added."""
        disable_progress_bar()
        folder = Path(checkpoint).expanduser()
        try:
            encoder = cls(build(str(folder) if folder.is_dir() else checkpoint), max_tokens)
        except (OSError, ValueError, SafetensorError) as error:
            raise UserError(
                f"The checkpoint {checkpoint!r} could not be loaded from disk or from huggingface.co. Check "
                "the name and the connection, or set `checkpoint` to a local copy."
            ) from error
        encoder._add_markers()
        return encoder

    @classmethod
    def load(cls, folder: Path, max_tokens: int) -> Self:
        disable_progress_bar()
        try:
            return cls(cls.model_class(str(folder.resolve(strict=True)), local_files_only=True), max_tokens)
        except (OSError, ValueError, SafetensorError) as error:
            raise UserError(f"{folder} is missing or damaged.") from error

    def save(self, folder: Path) -> None:
        self.model.save(str(folder), create_model_card=False)

    @property
    def backbone(self) -> Any:
        return self.model[0].auto_model

    @abstractmethod
    def head(self, features: Features) -> Sequence[Tensor]:
        """A float32 tensor for each text, from the transformer's `token_embeddings`."""

    @abstractmethod
    def compact(self, outputs: Sequence[Tensor]) -> list[V]:
        """The head's outputs as an index holds them."""

    def tokenise(self, texts: Sequence[str]) -> list[list[int]]:
        return self.model.tokenizer(list(texts), truncation=True, max_length=self.max_tokens)["input_ids"]

    def forward(
        self, texts: Sequence[str], alter: Callable[[Tensor, Tensor], Tensor] | None = None
    ) -> list[Tensor]:
        """The head's outputs, for training. `alter` maps input embeddings and their mask to new ones."""
        return self._in_batches(self.tokenise(texts), list, alter, TOKENS_AT_ONCE[best_device().type])

    def encode(self, texts: Sequence[str]) -> list[V]:
        encoded: list[V] = []
        limit, progress = BatchLimit(TOKENS_AT_ONCE[best_device().type]), Progress("encoding")
        with torch.inference_mode():
            for first in range(0, len(texts), TEXTS_AT_ONCE):
                tokens = self.tokenise(texts[first : first + TEXTS_AT_ONCE])
                encoded += limit.attempt(partial(self._in_batches, tokens, self.compact, None))
                progress.report(f"{len(encoded):,} of {len(texts):,} records")
        return encoded

    def in_precision(self, dtype: torch.dtype) -> Self:
        """For encoding: weights that are cast once are faster than autocast. The head stays float32."""
        if dtype == torch.float32:
            return self
        encoder = deepcopy(self)
        encoder.backbone.to(dtype)
        return encoder

    def train_only_top(self, layers: int) -> None:
        """Freeze the embeddings and the layers below, so that no gradient need pass through them."""
        base = self.backbone.base_model
        stack = next(module for module in base.modules() if isinstance(module, nn.ModuleList))
        base.requires_grad_(False)
        stack[max(len(stack) - layers, 0) :].requires_grad_(True)

    def _in_batches(
        self,
        tokens: list[list[int]],
        finish: Callable[[Sequence[Tensor]], list[Any]],
        alter: Callable[[Tensor, Tensor], Tensor] | None,
        size: int,
    ) -> list[Any]:
        outputs: dict[int, Any] = {}
        for rows in _batches_of_like_length([len(ids) for ids in tokens], size):
            padding = self.model.tokenizer.pad_token_id
            ids, mask = padded([torch.tensor(tokens[row]) for row in rows], padding)
            features = {"input_ids": ids.to(best_device()), "attention_mask": mask.long().to(best_device())}
            if alter:
                embeddings = self.backbone.get_input_embeddings()(features.pop("input_ids"))
                features["inputs_embeds"] = alter(embeddings, features["attention_mask"])
            outputs.update(zip(rows, finish(self.head(self.model[0](features))), strict=True))
        return [outputs[row] for row in range(len(tokens))]

    def _add_markers(self) -> None:
        tokenizer = self.model.tokenizer
        new = [marker for marker in MARKERS if marker not in tokenizer.get_vocab()]
        tokenizer.add_tokens(new, special_tokens=True)
        if len(tokenizer) > self.backbone.get_input_embeddings().num_embeddings:
            self.backbone.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        embeddings = self.backbone.get_input_embeddings().weight.data
        for marker in new:
            pieces = tokenizer(MARKERS[marker], add_special_tokens=False)["input_ids"]
            embeddings[tokenizer.convert_tokens_to_ids(marker)] = embeddings[pieces].mean(0)


def padded(rows: Sequence[Tensor], padding: float = 0) -> tuple[Tensor, Tensor]:
    """Rows of different lengths as one tensor, and the mask of what is not padding."""
    values = pad_sequence(list(rows), batch_first=True, padding_value=padding)
    lengths = torch.tensor([len(row) for row in rows], device=values.device)
    return values, torch.arange(values.shape[1], device=values.device) < lengths[:, None]


def _batches_of_like_length(lengths: list[int], tokens_at_once: int) -> Iterator[list[int]]:
    order = np.argsort(-np.array(lengths), kind="stable").tolist()
    first = 0
    while first < len(order):
        stop = first + max(tokens_at_once // lengths[order[first]], 1)
        yield order[first:stop]
        first = stop
