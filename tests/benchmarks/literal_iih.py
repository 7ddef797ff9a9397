"""The full IIH model written step by step as its authors describe it, with no regard for speed.

It takes ccbuild's weights by name, and shares no code with it.
"""

import torch
from torch.nn import functional as F


def leaky(x):
    return F.leaky_relu(x, 0.2)


class LiteralIIH:
    def __init__(self, weights):
        self.weights = {name: t.detach().contiguous().clone().requires_grad_() for name, t in weights.items()}

    def pair(self, name):
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def conv(self, x, name):
        weight, bias = self.pair(name)
        kernel = weight.shape[-1]
        padding = {7: 3, 5: 2, 4: 1, 3: 1}[kernel]
        return F.conv2d(F.pad(x, [padding] * 4, "reflect"), weight, bias, 2 if kernel == 4 else 1)

    def layer_norm(self, x, name):
        mean, deviation = x.flatten(1).mean(1), x.flatten(1).std(1)
        x = (x - mean.view(-1, 1, 1, 1)) / (deviation.view(-1, 1, 1, 1) + 1e-5)
        return x * self.weights[f"{name}.gamma"].view(-1, 1, 1) + self.weights[f"{name}.beta"].view(-1, 1, 1)

    def encode(self, x, name, norm, stages=3, blocks=0):
        for stage in range(0, 3 * stages, 3):
            x = leaky(norm(self.conv(x, f"{name}.{stage}"), f"{name}.{stage + 1}"))
        for block in (f"{name}.{3 * stages + number}" for number in range(blocks)):
            hidden = leaky(self.layer_norm(self.conv(x, f"{block}.0"), f"{block}.1"))
            x = x + self.layer_norm(self.conv(hidden, f"{block}.3"), f"{block}.4")
        return x

    def decode(self, x, name):
        for stage in (0, 3):
            x = self.conv(F.interpolate(x, scale_factor=2), f"{name}.{stage}")
            x = leaky(self.layer_norm(x, f"{name}.{stage + 1}"))
        return torch.tanh(self.conv(x, f"{name}.6")) / 2 + 0.5

    def light_codes(self, inputs, mask):
        features = self.encode(inputs, "light_learner.encoder", lambda x, _: x)
        means = [(features * region).sum((2, 3)) / (region.sum((2, 3)) + 1e-8) for region in (mask, 1 - mask)]
        return [F.linear(mean, *self.pair("light_learner.code")) for mean in means]

    def transfer(self, x, name, codes, mask):
        batch, channels, height, width = x.shape
        lights = [leaky(F.linear(code, *self.pair(f"{name}.light.0"))) for code in codes]
        value_fg, value_bg = (light[:, :channels, None, None] for light in lights)
        share_fg, share_bg = (
            light[:, channels:].view(batch, 3, channels, 1, 1).softmax(1) for light in lights
        )
        z = F.group_norm(self.conv(x, f"{name}.components.0"), 3, *self.pair(f"{name}.components.1"))
        z = leaky(z).view(batch, 3, channels, height, width)
        moved = (z * share_bg / (share_fg + 1e-8)).sum(1) + value_bg - value_fg
        return mask * moved + (1 - mask) * x

    def light(self, x, name, codes, mask):
        hidden = self.transfer(self.conv(x, f"{name}.convs.0"), f"{name}.transfers.0", codes, mask)
        hidden = leaky(self.layer_norm(hidden, f"{name}.norm"))
        hidden = self.transfer(self.conv(hidden, f"{name}.convs.1"), f"{name}.transfers.1", codes, mask)
        return x + self.layer_norm(hidden, f"{name}.norm")

    def guide(self, x, name, relations):
        patches = F.unfold(x, 4, padding=1, stride=2)
        rebuilt = F.fold(patches @ relations, x.shape[2:], 4, padding=1, stride=2) / 4
        return x + F.relu(self.conv(torch.cat([x, rebuilt], 1), f"{name}.merge"))

    def __call__(self, composite, mask):
        """Return reflectance, illumination and the inharmony-free features."""
        inputs = torch.cat([composite, mask], 1)
        quarter, eighth = mask[:, :, ::4, ::4], mask[:, :, ::8, ::8].flatten(2)
        features = torch.tanh(self.conv(self.encode(inputs, "guide.0", self.layer_norm, 4, 6), "guide.1"))
        centred = (features - features.mean(1, keepdim=True)).flatten(2)
        covariance = centred.mT @ centred / (features.shape[1] - 1)
        relations = (10 * (1 - eighth).mT * eighth * covariance).softmax(1)
        codes = self.light_codes(inputs, quarter)

        reflectance = self.encode(inputs, "reflectance.encoder", lambda x, _: F.instance_norm(x), blocks=4)
        illumination = self.encode(inputs, "illumination.encoder", lambda x, _: F.instance_norm(x))
        for block in range(4):
            illumination = self.light(illumination, f"illumination.lighting.{block}", codes, quarter)
        for block in range(2):
            reflectance = self.guide(reflectance, f"reflectance.guiding.{block}", relations)
            illumination = self.guide(illumination, f"illumination.guiding.{block}", relations.detach())
        return (
            self.decode(reflectance, "reflectance.decoder"),
            self.decode(illumination, "illumination.decoder"),
            features,
        )

    def loss(self, composite, mask, real):
        reflectance, illumination, features = self(composite, mask)
        across, down = illumination.diff(dim=3), illumination.diff(dim=2)
        curvatures = across.diff(dim=3), down.diff(dim=2), 2 * across.diff(dim=2)
        grey = 0.2989 * real[:, :1] + 0.5870 * real[:, 1:2] + 0.1140 * real[:, 2:]
        return (
            100 * (reflectance * illumination - real).abs().mean()
            + 10 * sum((gradient(reflectance, axis) - gradient(real, axis)).abs().mean() for axis in (2, 3))
            + 10 * sum(curvature.abs().mean() for curvature in curvatures)
            + (illumination - real).square().mean()
            + 100 * (1 - contrast_and_structure(features.mean(1, keepdim=True), grey[:, :, ::8, ::8])) / 2
        )


def gradient(picture, axis):
    total = picture.sum(1, keepdim=True)
    return total.diff(dim=axis, prepend=torch.zeros_like(total.narrow(axis, 0, 1))).abs()


def contrast_and_structure(a, b):
    bell = torch.exp(-(torch.arange(-5, 6).to(a) ** 2) / (2 * 1.5**2))
    window = torch.outer(bell, bell)[None, None] / bell.sum() ** 2

    def covariance(x, y):
        mean_xy, mean_x, mean_y = (F.conv2d(values, window, padding=5) for values in (x * y, x, y))
        return mean_xy - mean_x * mean_y

    return ((2 * covariance(a, b) + 0.0009) / (covariance(a, a) + covariance(b, b) + 0.0009)).mean()
