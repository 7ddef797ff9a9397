"""One training step of the full IIH model, beside a literal transcription of its description."""

import argparse
import time
from copy import deepcopy
from functools import partial

import torch

from ccbuild.jobs.devices import choose_device, mixed_precision
from ccbuild.models.harmonizer import Architecture
from ccbuild.models.iih.harmonizer import LOSS_WEIGHTS, losses
from tests.benchmarks.literal_iih import LiteralIIH
from tests.benchmarks.timing import race, show

PEER = "literal transcription, float32"


def step(loss, optimiser, device):
    loss().backward()
    optimiser.step()
    optimiser.zero_grad()
    if device.type != "cpu":
        torch.accelerator.synchronize()


def main(size=128, batch=2, rounds=3, compiled=False, cpu_time=False):
    device = choose_device(None)
    torch.manual_seed(0)
    real = torch.rand(batch, 3, size, size, device=device)
    mask = torch.zeros_like(real[:, :1])
    mask[..., size // 4 : size // 2, size // 4 : 3 * size // 4] = 1
    composite = real * (1 - 0.3 * mask)
    model = Architecture("iih", size).build().to(device)
    literal = LiteralIIH(model.network.state_dict())

    with torch.no_grad():
        expected = torch.mul(*literal(composite, mask)[:2])
        outputs = {"float32": model.network(composite, mask), "as trained": model.split(composite, mask)}
    print("\nDifference of IIH's output from the literal one's, in levels of 255")
    for name, output in outputs.items():
        levels = 255 * (output.picture - expected).abs()
        print(f"  {name:12} mean {levels.mean():.5f}, largest {levels.max():.5f}")

    def training(model, run):
        def loss():
            return sum(
                LOSS_WEIGHTS["code"][name] * v for name, v in losses(run(composite, mask), real).items()
            )

        optimiser = model.optimiser()
        optimiser.param_groups[0]["lr"] = 1e-4
        return partial(step, loss, optimiser, device)

    adam = torch.optim.Adam(literal.weights.values(), 1e-4, (0.5, 0.999))
    plain = deepcopy(model)
    with mixed_precision(device):
        precision = "bfloat16" if torch.is_autocast_enabled(device.type) else "float32"
    predictors = {
        PEER: partial(step, partial(literal.loss, composite, mask, real), adam, device),
        "ccbuild, float32": training(plain, plain.network),
        f"ccbuild as it trains here, {precision}": training(model, model.split),
    }
    if compiled or device.type == "cuda":
        twin = deepcopy(model)
        twin.network.compile()
        predictors["the same with --compile"] = training(twin, twin.split)
    seconds = race(predictors, rounds, time.process_time if cpu_time else time.perf_counter)
    show(
        f"IIH training step, {size} px, batch {batch}, {device}, threads: {torch.get_num_threads()}",
        seconds,
        PEER,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    for option in ("--size", "--batch", "--rounds"):
        parser.add_argument(option, type=int)
    parser.add_argument("--compiled", action="store_true", help="also on the CPU, where it takes minutes")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    main(**vars(parser.parse_args()))
