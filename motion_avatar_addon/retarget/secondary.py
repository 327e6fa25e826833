"""Motion that the clip does not give: a tail that follows through, and wings that fold as the rig's do."""

import numpy as np
from scipy.signal import bilinear, lfilter

from ..core.arrays import Floats, ramp, unit
from ..core.clip import Clip
from ..core.lines import arc_lengths
from ..core.rotations import between, inverse, rotate, slerp
from .legs import carried
from .puppet import Puppet, reposed

SWING, DAMPING = 2 * np.pi * 1.8, 0.55  # of each bone of a tail: radians a second, and of the critical
WIDEST = np.radians(50)  # that a whole tail bends
FOLDED, OPEN = 0.45, 0.7  # of its length that a wing reaches sideways


def swing_tail(clip: Clip, puppet: Puppet) -> Clip:
    """Each bone's end is a weight on a spring, which lags when the bone before it speeds up or turns."""
    chain, rotations = puppet.chains["Tail"], clip.rotations.copy()
    spring = bilinear([-1, 0, 0], [1, 2 * DAMPING * SWING, SWING**2], clip.fps)
    head, turn = clip.positions[:, chain.bones[0]], rotations[:, puppet.skeleton.parents[chain.bones[0]]]
    length, lead = arc_lengths(chain.points)[-1], round(clip.fps)
    for bone, span in zip(chain.bones, np.diff(chain.points, axis=0), strict=True):
        ahead, share = rotate(turn, span), np.linalg.norm(span) / length
        end = head + ahead
        run_up = end[0] + np.arange(-2 * lead, 0)[:, None] * (end[1] - end[0])  # as if it had been moving so
        lag = lfilter(*spring, np.concatenate([run_up, end]) - run_up[0], axis=0)[2 * lead :] * 2 / length
        lag = unit(lag) * np.tanh(np.linalg.norm(lag, axis=1, keepdims=True) / WIDEST) * WIDEST
        rotations[:, bone] = turn = between(ahead, unit(ahead) + lag * 2 * share) @ turn
        head = head + rotate(turn, span)
    return reposed(clip, rotations)


def fold_wings(clip: Clip, puppet: Puppet, source_clip: Clip, source: Puppet) -> Clip:
    """A wing that was modelled folded goes back to just that shape while the source's is folded."""
    rotations, unfolding = clip.rotations.copy(), puppet.unfolding.rotations[0]
    for name in {"LeftWing", "RightWing"} & puppet.chains.keys():
        bones = list(puppet.chains[name].bones)
        holder, rest = puppet.skeleton.parents[bones[0]], puppet.unfolding.skeleton
        chord = unit(rest.tails[bones[-1]] - rest.heads[bones[0]])
        if np.allclose(unfolding[bones], np.eye(3)) or chord[2] > 0.5:  # it rests spread or raised
            continue
        folded = _foldedness(source_clip, source, name) if name in source.chains else np.ones(len(clip))
        resting = (rotations[:, holder] @ unfolding[holder])[:, None] @ inverse(unfolding[bones])
        rotations[:, bones] = slerp(rotations[:, bones], resting, folded[:, None])
    return reposed(clip, rotations)


def _foldedness(clip: Clip, puppet: Puppet, name: str) -> Floats:
    """A wing at the top or the bottom of its beat does not reach sideways either, but it is not folded."""
    chain = puppet.chains[name]
    chord = carried(clip, chain.bones[-1], chain.points[-1]) - clip.positions[:, chain.bones[0]]
    chord = rotate(inverse(clip.rotations[:, puppet.skeleton.parents[chain.bones[0]]]), chord)
    return ramp(np.hypot(chord[:, 0], chord[:, 2]) / arc_lengths(chain.points)[-1], OPEN, FOLDED)
