"""IIH's building blocks. Feature maps are (B, C, H, W), and fastest when stored channels last."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SLOPE = 0.2
EPSILON = 1e-5


def leaky() -> nn.Module:
    return nn.LeakyReLU(SLOPE, inplace=True)


def reflect(x: Tensor, margin: int) -> Tensor:
    return F.pad(x, (margin,) * 4, "reflect")


def from_cells(cells: Tensor) -> Tensor:
    """Return the (B, C, 2H, 2W) map whose 2x2 cells are (B, H, W, 4C), each in row order."""
    batch, height, width, _ = cells.shape
    pixels = cells.reshape(batch, height, width, 2, -1).transpose(2, 3)
    return pixels.reshape(batch, 2 * height, 2 * width, -1).permute(0, 3, 1, 2)


def to_cells(x: Tensor) -> Tensor:
    """The inverse of `from_cells`."""
    batch, _, height, width = x.shape
    pixels = x.permute(0, 2, 3, 1).reshape(batch, height // 2, 2, width // 2, -1)
    return pixels.transpose(2, 3).flatten(3)


class Conv(nn.Conv2d):
    """A convolution after reflection padding."""

    bias: Tensor

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, stride)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(reflect(x, (self.kernel_size[0] - 1) // 2))


class UpConv(Conv):
    """Nearest upsampling by 2 and then a 5x5 `Conv`, computed at the low resolution in 36% of the work."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 5)

    def forward(self, x: Tensor) -> Tensor:
        # Each of the four pixels that an input pixel becomes sees 3x3 inputs, through sums of the 25 taps.
        taps = F.one_hot(torch.tensor([[0, 0, 1, 1, 2], [0, 1, 1, 2, 2]])).to(self.weight)
        weight = torch.einsum("oikl,aky,blx->aboiyx", self.weight, taps, taps).flatten(0, 2)
        cells = F.conv2d(F.pad(x, (1,) * 4, "replicate"), weight, self.bias.repeat(4))
        y = from_cells(cells.permute(0, 2, 3, 1))

        # Replication differs from reflection on the outermost ring only, so that is computed the plain way.
        (rows, end_rows), (columns, end_columns) = (_upsampled_places(side) for side in x.shape[2:])
        height, width = y.shape[2:]
        y[:, :, :: height - 1] = F.conv2d(x[:, :, end_rows][..., columns], self.weight, self.bias, (5, 1))
        y[..., :: width - 1] = F.conv2d(x[..., end_columns][:, :, rows], self.weight, self.bias, (1, 5))
        return y


def _upsampled_places(side: int) -> tuple[list[int], list[int]]:
    """Return where each place of a doubled, reflected axis comes from, and its first and last five."""
    places = [1, 0, *(place // 2 for place in range(2 * side)), side - 1, side - 2]
    return places, places[:5] + places[-5:]


class ColourConv(Conv):
    """A 7x7 `Conv` to RGB. Three outputs leave most of a vector unit idle, so it makes 2x2 at once."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, 3, 7)

    def forward(self, x: Tensor) -> Tensor:
        shifted = [F.pad(self.weight, (dx, 1 - dx, dy, 1 - dy)) for dy in (0, 1) for dx in (0, 1)]
        cells = F.conv2d(reflect(x, 3), torch.cat(shifted), self.bias.repeat(4), stride=2)
        return from_cells(cells.permute(0, 2, 3, 1))


def _centre(x: Tensor, axes: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """Return x less its mean over `axes`, and its biased variance in at least float32.

    On the CPU this is several times faster for channels-last maps than torch's own normalisations.
    """
    centred = x - x.mean((2, 3), keepdim=True).mean(axes, keepdim=True)
    squares = (centred * centred).mean((2, 3), keepdim=True)
    return centred, squares.to(torch.promote_types(x.dtype, torch.float32)).mean(axes, keepdim=True)


class InstanceNorm(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        centred, variance = _centre(x, (2, 3))
        return centred * (variance + EPSILON).rsqrt().to(x.dtype)


class LayerNorm(nn.Module):
    """Normalises each sample by its unbiased deviation plus epsilon, which `nn.GroupNorm` does not."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gamma = nn.Parameter(torch.rand(channels))
        self.beta = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor) -> Tensor:
        centred, variance = _centre(x, (1, 2, 3))
        count = x[0].numel()
        deviation = (variance * (count / (count - 1))).sqrt()
        scale = self.gamma[:, None, None] / (deviation + EPSILON)
        return centred * scale.to(x.dtype) + self.beta[:, None, None].to(x.dtype)


class Residual(nn.Sequential):
    def __init__(self, channels: int) -> None:
        first, second = ([Conv(channels, channels, 3), LayerNorm(channels)] for _ in range(2))
        super().__init__(*first, leaky(), *second)

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def encoder(width: int, halvings: int, norm: type[nn.Module], blocks: int = 0) -> nn.Sequential:
    """Return an encoder of composite and mask that doubles its channels each time it halves the side."""
    widths = [width << level for level in range(halvings + 1)]
    convs = [Conv(4, width, 7), *(Conv(inputs, 2 * inputs, 4, stride=2) for inputs in widths[:-1])]
    norms = [LayerNorm(channels) if norm is LayerNorm else norm() for channels in widths]
    stages = [layer for conv, after in zip(convs, norms, strict=True) for layer in (conv, after, leaky())]
    return nn.Sequential(*stages, *(Residual(widths[-1]) for _ in range(blocks)))


def decoder(width: int) -> nn.Sequential:
    """Return a decoder from 4 x `width` channels to RGB at four times the side, before its tanh."""
    first, second = (
        [UpConv(2 * outputs, outputs), LayerNorm(outputs), leaky()] for outputs in (2 * width, width)
    )
    return nn.Sequential(*first, *second, ColourConv(width))
