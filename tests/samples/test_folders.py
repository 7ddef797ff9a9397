import numpy as np

from ccbuild.images.reading import read_photo
from ccbuild.masks.pictures import read_mask
from ccbuild.samples.folders import scene_seed, write_sample_photos
from ccbuild.samples.scenes import render_scene


def test_written_photos_and_masks_are_those_of_their_seeds(tmp_path):
    photos, masks = write_sample_photos(tmp_path, 2, seed=3, size=(320, 240))
    scene = render_scene(scene_seed(3, 1), (320, 240))
    assert sorted(path.name for path in photos.iterdir()) == ["room-000.jpg", "room-001.jpg"]
    assert np.abs(read_photo(photos / "room-001.jpg") - scene.photo.astype(int)).mean() < 3
    np.testing.assert_array_equal([read_mask(path) for path in sorted(masks.glob("room-001_*"))], scene.masks)
