import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import ccbuild
from ccbuild import InputError, Light, relight, relight_batch
from ccbuild.lights import batch
from ccbuild.lights.methods import METHODS
from tests.lights.cameras import COOL, PLAIN, WARM, random_light, random_picture

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
SOURCES, TARGETS = [WARM, COOL, random_light(1)], [COOL, Light.standard(), WARM]
PICTURES = random_picture((3, 9, 70))
MASKS = np.random.default_rng(0).choice(np.uint8([0, 100, 255]), (3, 9, 70))


def with_torch(images, sources, targets, masks=None, method="default"):
    """The operations that a GPU runs, on the CPU."""
    masks = None if masks is None else masks.flatten(0, -3)
    return batch.relight_tensors(*batch.tensor_arguments(images, sources, targets, masks, METHODS[method]))


def on_cuda(images, sources, targets, masks=None, method="default"):
    relit = relight_batch(images.cuda(), sources, targets, masks, method)
    assert relit.is_cuda
    return relit.cpu()


@pytest.fixture(params=[relight_batch, with_torch, pytest.param(on_cuda, marks=needs_cuda)])
def back_end(request):
    return request.param


def as_images(pictures, dtype=torch.uint8):
    images = torch.from_numpy(pictures).permute(0, 3, 1, 2).contiguous()
    return images if dtype == torch.uint8 else (images / 255).to(dtype)


def as_levels(images):
    return images.permute(0, 2, 3, 1).double().numpy() * (255 if images.is_floating_point() else 1)


@pytest.mark.parametrize(
    ("method", "dtype"),
    [
        ("paper", torch.uint8),
        *(("default", t) for t in (torch.uint8, torch.float16, torch.bfloat16, torch.float32)),
    ],
)
def test_each_image_follows_the_plain_formula(back_end, method, dtype):
    images = as_images(PICTURES, dtype)
    relit = back_end(images, SOURCES, TARGETS, torch.from_numpy(MASKS)[:, None], method)
    before, weights = as_levels(images), MASKS[..., None] / 255
    plain = np.array([PLAIN[method](*each) for each in zip(before / 255, SOURCES, TARGETS, strict=True)])
    assert relit.dtype == dtype
    assert_allclose(as_levels(relit), weights * 255 * plain + (1 - weights) * before, atol=0.6)
    assert (as_levels(relit) == before)[MASKS == 0].all()


@pytest.mark.parametrize("mask", [None, MASKS[0] > 0, np.uint8(MASKS[0] > 0), np.float32(MASKS[0] / 255)])
def test_one_image_goes_to_many_lights(back_end, mask):
    masks = None if mask is None else torch.from_numpy(mask)[None]
    relit = back_end(as_images(PICTURES[:1]), [WARM], TARGETS, masks)
    assert_allclose(as_levels(relit), [relight(PICTURES[0], WARM, t, mask) for t in TARGETS], atol=1)


@pytest.mark.parametrize(
    "view",
    [lambda x: x.to(memory_format=torch.channels_last), lambda x: x[:, :, 2:7, 3:50], lambda x: x.mT],
    ids=["channels last", "crop", "transposed"],
)
def test_memory_layout_does_not_matter(view):
    images = view(as_images(PICTURES))
    assert torch.equal(
        relight_batch(images, WARM, TARGETS), relight_batch(images.contiguous(), WARM, TARGETS)
    )


@pytest.mark.parametrize("count", [1, 5])
def test_threads_change_nothing(monkeypatch, count):
    images, targets = as_images(random_picture((count, 200, 200))), [random_light(n) for n in range(5)]
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    results = []
    for threads in (1, 2):
        monkeypatch.setattr(batch, "available_threads", lambda threads=threads: threads)
        results.append(relight_batch(images, WARM, targets))
    assert torch.equal(*results)


@pytest.mark.parametrize("method", METHODS)
def test_gradients_match_finite_differences(method):
    images = torch.rand(2, 3, 2, 2, dtype=torch.float64, generator=torch.manual_seed(0)).requires_grad_()
    masks = torch.tensor([[0, 0.5], [1, 1]])
    assert torch.autograd.gradcheck(lambda x: relight_batch(x, WARM, TARGETS[:2], masks, method), images)


@pytest.mark.parametrize("method", METHODS)
def test_gradients_are_finite_at_the_corners_of_the_cube(back_end, method):
    corners = torch.cartesian_prod(*[torch.tensor([0.0, 1.0])] * 3).T[None, :, None].requires_grad_()
    back_end(corners, [WARM], [COOL], method=method).sum().backward()
    assert corners.grad.isfinite().all()
    assert corners.grad.any()


def test_the_tensor_path_traces_as_one_graph():
    arguments = batch.tensor_arguments(
        as_images(PICTURES), SOURCES, TARGETS, torch.from_numpy(MASKS), METHODS["default"]
    )
    traced = torch.compile(batch.relight_tensors, fullgraph=True, backend="eager")
    assert torch.equal(traced(*arguments), batch.relight_tensors(*arguments))


def test_an_empty_batch_stays_empty():
    assert relight_batch(as_images(PICTURES[:1]), WARM, []).shape == (0, 3, 9, 70)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"images": torch.from_numpy(PICTURES)}, r"not \(3, 9, 70, 3\)"),
        ({"images": PICTURES}, "not ndarray"),
        ({"images": as_images(PICTURES).long()}, "not torch.int64"),
        ({"targets": TARGETS[:2]}, "3 images, 3 sources, 2 targets"),
        ({"masks": torch.ones(3, 3, 9, 70)}, r"\(batch, 1, 9, 70\)"),
    ],
)
def test_wrong_arguments_are_explained(change, message):
    with pytest.raises(InputError, match=message):
        relight_batch(**{"images": as_images(PICTURES), "sources": SOURCES, "targets": TARGETS} | change)


def test_relighting_runs_uncompiled_where_compiling_fails(monkeypatch):
    def broken(*_):
        raise RuntimeError("no compiler")

    monkeypatch.setattr(batch, "fused_relight", lambda: broken)
    monkeypatch.setattr(batch, "_compile_failures", [])
    light, images = ccbuild.Light.standard(), torch.rand(1, 3, 4, 4)
    arguments = batch.tensor_arguments(
        images, [light], [light.exposed(-1)], None, batch.method_named("default")
    )
    with pytest.warns(UserWarning, match="no compiler"):
        results = [batch.relight_fused(*arguments) for _ in range(2)]
    assert torch.allclose(results[1], ccbuild.relight_batch(images, light, light.exposed(-1)), atol=1e-4)


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32])
def test_no_tensor_stays_behind_on_the_cpu(method, dtype):
    light, images = ccbuild.Light.standard(), torch.zeros(2, 3, 4, 4, dtype=dtype, device="meta")
    relit = ccbuild.relight_batch(
        images, light, light.exposed(1), torch.ones(2, 1, 4, 4, dtype=torch.bool), method
    )
    assert (relit.device.type, relit.dtype, relit.shape) == ("meta", dtype, images.shape)
