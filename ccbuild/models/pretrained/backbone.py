"""The first three stages of MobileNetV4-Conv-Small (Qin et al., 2024), with timm's weights."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from ccbuild.errors import CcbuildError, InputError, import_extra
from ccbuild.jobs.devices import mixed_precision
from ccbuild.options.training import BACKBONE

FILE = "model.safetensors"
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
STRIDE = 8
CHANNELS = (64, 96)  # at that stride, and at twice that


class Layer(nn.Conv2d):
    """A convolution with its batch normalisation folded in. `names` are those of both in timm's file."""

    def __init__(
        self, names: tuple[str, str], inputs: int, outputs: int, kernel: int, stride: int = 1
    ) -> None:
        groups = inputs if ".dw_" in names[0] else 1
        super().__init__(inputs, outputs, kernel, stride, kernel // 2, groups=groups)
        self.names = names

    @torch.no_grad()
    def load(self, weights: dict[str, Tensor]) -> None:
        kernel = weights[f"{self.names[0]}.weight"]
        scale, shift, mean, variance = (
            weights[f"{self.names[1]}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = scale / (variance + 1e-5).sqrt()
        self.load_state_dict({"weight": kernel * scale[:, None, None, None], "bias": shift - scale * mean})


class Bottleneck(nn.Sequential):
    """`start` and `middle` are the kernels of its depthwise convolutions, or 0 for none."""

    def __init__(self, number: int, inputs: int, wide: int, start: int, middle: int) -> None:
        def layer(name: str, *shape: int) -> Layer:
            return Layer((f"blocks.2.{number}.{name}.conv", f"blocks.2.{number}.{name}.bn"), *shape)

        super().__init__(
            *([layer("dw_start", inputs, inputs, start)] if start else []),
            layer("pw_exp", inputs, wide, 1),
            nn.ReLU(True),
            *([layer("dw_mid", wide, wide, middle, 1 if number else 2), nn.ReLU(True)] if middle else []),
            layer("pw_proj", wide, CHANNELS[1], 1),
        )


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        shapes = {"0.0": (32, 32, 3, 2), "0.1": (32, 32, 1), "1.0": (32, 96, 3, 2), "1.1": (96, 64, 1)}
        layers = [Layer(("conv_stem", "bn1"), 3, 32, 3, 2)]
        layers += [Layer((f"blocks.{n}.conv", f"blocks.{n}.bn1"), *shape) for n, shape in shapes.items()]
        self.early = nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU(True))))
        blocks = [(64, 192, 5, 5), *[(96, 192, 0, 3)] * 4, (96, 384, 3, 0)]
        self.blocks = nn.ModuleList(Bottleneck(number, *shape) for number, shape in enumerate(blocks))

    def forward(self, pictures: Tensor) -> Tensor:
        """Return the (B, 160, H / 8, W / 8) features of (B, 3, H, W) pictures on 0-1."""
        mean, spread = pictures.new_tensor([MEAN, SPREAD])[..., None, None]
        with mixed_precision(pictures.device):
            fine = self.early(((pictures - mean) / spread).contiguous(memory_format=torch.channels_last))
            coarse = self.blocks[0](fine)
            for block in self.blocks[1:]:
                coarse = coarse + block(coarse)
        return torch.cat(
            [fine.float(), nn.functional.interpolate(coarse.float(), scale_factor=2, mode="bilinear")], 1
        )

    def load(self, path: Path) -> None:
        try:
            weights = load_file(path)
            for layer in self.modules():
                if isinstance(layer, Layer):
                    layer.load(weights)
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(
                f"{path}: does not hold timm's mobilenetv4_conv_small, as {BACKBONE} does."
            ) from error


def weights_file(source: str) -> Path:
    """Take a file, a folder, or the name of a Hugging Face repository, which is downloaded once."""
    if (path := Path(source)).exists():
        if not (path := path / FILE if path.is_dir() else path).is_file():
            raise InputError(
                f"{path}: no such file. Fetch it with: hf download {BACKBONE} {FILE} --local-dir FOLDER"
            )
        return path
    hub = import_extra("huggingface_hub", "pretrained", "Downloading a backbone")
    try:
        return Path(hub.hf_hub_download(source, FILE))
    except Exception as error:  # the hub and its HTTP client each have their own
        raise CcbuildError(
            f"{source}: is no folder, and cannot be downloaded from Hugging Face ({type(error).__name__}). "
            f"Give --backbone a folder that holds the {FILE} of {BACKBONE}."
        ) from error
