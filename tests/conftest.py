from pathlib import Path

import numpy as np
import pytest

from motion_avatar_addon.core.clip import Clip
from motion_avatar_addon.core.rotations import from_rotvec
from motion_avatar_addon.motion.features import FPS, HUMAN

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def shared_data():
    if not SHARED.is_dir():
        pytest.skip("the shared data is not beside the checkout")
    return SHARED


@pytest.fixture
def scene():
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    return bpy.context.scene


@pytest.fixture(scope="session")
def wander():
    """Smooth random motion on the standard skeleton, by seed."""

    def make(seed, frames=60, size=0.5) -> Clip:
        random = np.random.default_rng(seed)
        time = np.arange(frames)[:, None, None] / FPS
        shape = (len(HUMAN.skeleton.names), 3)
        turns = size * np.sin(time * random.uniform(0.5, 3, shape) + random.uniform(0, 6, shape))
        turns[:, 0] = 0
        hips = HUMAN.skeleton.head("Hips") + np.sin(time[:, 0] * random.uniform(0.3, 1, 3)) * (1, 2, 0.1)
        return HUMAN.pose(from_rotvec(turns), hips, random.integers(0, 2, (frames, 2, 2)).astype(float))

    return make
