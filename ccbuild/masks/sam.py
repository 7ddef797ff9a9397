"""SAM 2.1 (Ravi et al., 2024), which outlines the object under a click or in a box.

Its parts are called one by one: the library's processor needs torchvision, and its model takes one size only.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any

import cv2
import numpy as np
import torch

from ccbuild.errors import CcbuildError, import_extra
from ccbuild.images.pixels import shrink, to_float
from ccbuild.jobs.devices import mixed_precision
from ccbuild.masks.prompts import Guess, Prompt

NATIVE_SIDE = 1024
MEAN, SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
PROMPTS_AT_ONCE = 4  # larger batches outgrow a CPU's cache
BOX_CORNERS = (2, 3)  # SAM's labels for points that are not clicks
MAX_LOGIT = 32.0

_loading = threading.Lock()  # threads share one copy
_pause: ContextVar[Callable[[], None]] = ContextVar("pause", default=lambda: None)


class Sam:
    def __init__(self, network: Any, device: torch.device) -> None:
        self.network, self.device = network.to(device).eval().requires_grad_(False), device
        with mixed_precision(device):
            self.dtype = torch.nn.functional.linear(*torch.ones(2, 1, 1, device=device)).dtype
        # The prompt encoder stays in float32: in bfloat16 a click would be off by several pixels.
        network.vision_encoder.to(self.dtype)
        network.mask_decoder.to(self.dtype)
        for layer in network.vision_encoder.modules():
            layer.register_forward_pre_hook(lambda *_: _pause.get()())

    @torch.inference_mode()
    def encode(self, picture: np.ndarray, side: int = NATIVE_SIDE) -> "Embedding":
        """Look at an RGB picture of any type. Half the side takes a fifth of the time, with rougher edges."""
        square = cv2.resize(to_float(shrink(picture, 2 * side)), (side, side), interpolation=cv2.INTER_AREA)
        pixels = torch.from_numpy((square - MEAN) / SPREAD).permute(2, 0, 1)[None].to(self.device, self.dtype)
        seen = self.network.vision_encoder(pixels)
        finest, finer, coarse = seen.fpn_hidden_states
        decoder = self.network.mask_decoder
        return Embedding(
            self,
            coarse + self.network.no_memory_embedding.view(1, -1, 1, 1).to(self.dtype),
            [decoder.conv_s0(finest), decoder.conv_s1(finer)],
            seen.last_hidden_state[0],
        )


@dataclass(frozen=True, eq=False)
class Embedding:
    sam: Sam
    coarse: torch.Tensor  # (1, 256, side / 16, side / 16)
    details: list[torch.Tensor]
    deepest: torch.Tensor  # (side / 32, side / 32, channels)

    def guesses(self, prompts: Sequence[Prompt]) -> list[list[Guess]]:
        found = []
        for _, group in groupby(prompts, lambda prompt: (len(prompt.clicks), prompt.box is None)):
            alike = list(group)
            for start in range(0, len(alike), PROMPTS_AT_ONCE):
                found += self._decode(alike[start : start + PROMPTS_AT_ONCE], None, several=True)
        return found

    def refine(self, prompt: Prompt, earlier: Guess | None) -> Guess:
        return self._decode([prompt], earlier, several=False)[0][0]

    def descriptors(self) -> tuple[np.ndarray, np.ndarray]:
        return self.coarse[0].permute(1, 2, 0).float().cpu().numpy(), self.deepest.float().cpu().numpy()

    @torch.inference_mode()
    def _decode(self, prompts: list[Prompt], earlier: Guess | None, *, several: bool) -> list[list[Guess]]:
        network, device, dtype = self.sam.network, self.sam.device, self.sam.dtype
        points = torch.tensor([[_points(prompt) for prompt in prompts]], dtype=torch.float32, device=device)
        sparse, _ = network.prompt_encoder(
            points[..., :2] * NATIVE_SIDE - 0.5, points[..., 2].long(), None, None
        )
        cells = self.coarse.shape[-1]
        if earlier is None:
            dense = network.prompt_encoder.no_mask_embed.weight.view(1, -1, 1, 1)
        else:
            logits = cv2.resize(earlier.logits, (4 * cells, 4 * cells)).clip(-MAX_LOGIT, MAX_LOGIT)
            dense = network.prompt_encoder.mask_embed(torch.from_numpy(logits).to(device)[None, None])
        centres = (torch.arange(cells, device=device) + 0.5) / cells
        places = network.shared_image_embedding(
            torch.stack(torch.meshgrid(centres, centres, indexing="xy"), -1)
        )
        masks, confidences, *_ = network.mask_decoder(
            image_embeddings=self.coarse,
            image_positional_embeddings=places.permute(2, 0, 1)[None].to(dtype),
            sparse_prompt_embeddings=sparse.to(dtype),
            dense_prompt_embeddings=dense.to(dtype),
            multimask_output=several,
            high_resolution_features=self.details,
        )
        return [
            [Guess(*reading) for reading in zip(*readings, strict=True)]
            for readings in zip(masks[0].float().cpu().numpy(), confidences[0].tolist(), strict=True)
        ]


def _points(prompt: Prompt) -> list[tuple[float, float, int]]:
    corners = zip(prompt.box[::2], prompt.box[1::2], BOX_CORNERS, strict=True) if prompt.box else ()
    return [*corners, *((x, y, int(inside)) for x, y, inside in prompt.clicks)]


def load_sam(name: str, device: str) -> Sam:
    """Load a SAM 2 checkpoint from a folder, from the Hugging Face cache, or else from the hub."""
    transformers = import_extra("transformers", "segment", "SAM")
    with _loading:
        return _load(transformers, name, device)


@cache
def _load(transformers: Any, name: str, device: str) -> Sam:
    with _quiet(transformers.logging):
        for offline in (True, False):
            try:
                network, report = transformers.Sam2Model.from_pretrained(
                    name, local_files_only=offline, output_loading_info=True
                )
            except (OSError, ValueError, RuntimeError):
                continue
            if not report["missing_keys"]:
                return Sam(network, torch.device(device))
    raise CcbuildError(
        f"{name}: cannot be loaded as a SAM 2 model. Connect to huggingface.co for the first run, "
        "or give --model a folder that holds the model."
    )


def pause_with(pause: Callable[[], None]) -> None:
    """From now on, whenever this thread encodes, call `pause` before each layer."""
    _pause.set(pause)


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """The checkpoint also holds the video model, which transformers warns of."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
