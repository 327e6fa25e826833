"""Does the final rig do what the prompt says? Its checks read the rig's joints, and share nothing with the
rules that rank takes. No wording below is among the rules' own.

.venv/bin/python -m benchmarks.obedience [SEEDS] [GROUP ...]
"""

import sys
from collections import defaultdict
from functools import cache

import numpy as np
from scipy.ndimage import binary_dilation, gaussian_filter1d, label

from motion_avatar_addon.avatar.human import build_human
from motion_avatar_addon.core.plan import Plan
from motion_avatar_addon.motion.generator import generate_motion
from motion_avatar_addon.planner.reader import read_prompt
from motion_avatar_addon.retarget.puppet import make_puppet
from motion_avatar_addon.retarget.retargeter import play
from motion_avatar_addon.rigging.autorig import rig
from motion_avatar_addon.runtime.progress import SILENT

FPS = 30
SIDES = ("Left", "Right")
WAYS = {"forward": 0, "left": 90, "backward": 180, "right": -90}


@cache
def person():
    mesh = build_human(Plan(subject="a person"), 0, 4000, 256, SILENT)
    rigged = rig(mesh, SILENT, "biped", 0.0)
    return make_puppet(rigged.skeleton, mesh.vertices, rigged.skin)


def perform(steps, seed):
    motion = generate_motion(steps, seed=seed)
    return Body(play(motion, make_puppet(motion.skeleton), person(), FPS))


class Body:
    """A rig's motion, at the size of a person whose hips are 0.95 m high."""

    def __init__(self, clip):
        self.clip, self.scale = clip, 0.95 / clip.skeleton.head("Hips")[2]
        across = self.at("LeftUpLeg") - self.at("RightUpLeg")
        self.facing = np.degrees(np.unwrap(np.arctan2(across[:, 1], across[:, 0])))

    def at(self, bone):
        return self.clip.path(bone) * self.scale

    def lift(self, bone):
        return self.at(bone)[:, 2] - self.clip.skeleton.head(bone)[2] * self.scale

    def turn(self):
        return self.facing[-3:].mean() - self.facing[:3].mean()

    def way(self, start=0, stop=None):
        """The distance covered, and its bearing in degrees to the left of where the rig first faced."""
        x, y = np.diff(self.at("Hips")[start:stop][[0, -1], :2], axis=0)[0]
        return np.hypot(x, y), np.degrees(np.arctan2(x, -y))

    def pace(self):
        """Metres a second along the way that it faces."""
        velocity = np.gradient(gaussian_filter1d(self.at("Hips"), 6, axis=0, mode="nearest"), axis=0) * FPS
        facing = np.radians(self.facing)
        return velocity[:, 0] * np.sin(facing) - velocity[:, 1] * np.cos(facing)

    def reach(self, side):
        return self.at(side + "Hand") - self.at(side + "Arm")

    def hand_speed(self, side):
        return np.linalg.norm(np.gradient(self.reach(side), axis=0), axis=1) * FPS

    def doing(self, action, sides=SIDES):
        """The frames in which it does this."""
        if action in ("kick", "raise", "punch", "throw"):
            return np.any([self._limb_doing(action, side) for side in sides], 0)
        air = np.min([self.lift(side + bone) for side in SIDES for bone in ("Foot", "ToeBase")], 0)
        trunk = self.at("Neck") - self.at("Hips")
        return {
            "jump": (air > 0.05) & (self.lift("Hips") > 0.05),
            "walk": self.pace() > 0.45,
            "back": self.pace() < -0.3,
            "run": self.pace() > 1.8,
            "low": self.lift("Hips") < -0.24,
            "bow": trunk[:, 2] < 0.85 * np.linalg.norm(trunk, axis=1),
            "clap": np.linalg.norm(self.at("LeftHand") - self.at("RightHand"), axis=1) < 0.22,
            "turn": np.abs(np.gradient(gaussian_filter1d(self.facing, 6, mode="nearest"))) * FPS > 55,
        }[action]

    def _limb_doing(self, action, side):
        reach = self.reach(side)
        arm = [self.at(side + bone)[0] for bone in ("Arm", "ForeArm", "Hand")]
        length = np.linalg.norm(np.diff(arm, axis=0), axis=1).sum()
        other = SIDES[side == "Left"]
        return {
            "kick": self.lift(side + "Foot") - self.lift(other + "Foot") > 0.35,
            "raise": reach[:, 2] > 0.03,
            "punch": (np.linalg.norm(reach[:, :2], axis=1) > 0.85 * length) & (np.abs(reach[:, 2]) < 0.25),
            "throw": (self.hand_speed(side) > 2.5) & (reach[:, 2] > -0.1),
        }[action]

    def times(self, action):
        """A pause of a tenth of a second or less, as when a kick's knee is raised first, does not count."""
        return label(binary_dilation(gaussian_filter1d(self.doing(action) * 1.0, 0.7) > 0.4, np.ones(4)))[1]

    def footsteps(self):
        """For each time that a foot moves on by more than 12 cm: when, which, and by how much in x and y."""
        found = []
        for side in SIDES:
            ball = self.at(side + "ToeBase")[:, :2]
            swings, count = label(np.linalg.norm(np.diff(ball, axis=0), axis=1) * FPS > 0.25)
            for frames in (np.flatnonzero(swings == swing) for swing in range(1, count + 1)):
                move = ball[frames[-1] + 1] - ball[frames[0]]
                found += [(frames[0], side, *move)] * bool(np.hypot(*move) > 0.12)
        return sorted(found)

    def jerk(self):
        """The mean over the joints, in each frame, in m/s^3."""
        joints = [
            bone for bone, name in enumerate(self.clip.skeleton.names) if bone and "Hand" not in name[:-4]
        ]
        third = np.diff(self.clip.positions[:, joints] * self.scale, 3, axis=0) * FPS**3
        return np.linalg.norm(third, axis=-1).mean(1)


def off(angle, wanted):
    return abs((angle - wanted + 180) % 360 - 180)


def uses(action, side):
    def check(body):
        own, other = (body.doing(action, [each]).sum() for each in (side, SIDES[side == "Left"]))
        return own > 0 and other < 0.5 * own

    return check


def goes(way, least=0.4):
    return lambda body: body.way()[0] > least and off(body.way()[1], WAYS[way]) < 30


def backs(body):
    return goes("backward")(body) and abs(body.turn()) < 45


def turns(angle, either=False):
    return lambda body: abs((abs(body.turn()) if either else body.turn()) - angle) <= 20


def does(action, count):
    return lambda body: body.times(action) == count


def steps(count, way):
    """A sidestep is a step of the leading foot, which the other follows."""
    lead = way.capitalize() if way in ("left", "right") else None
    return lambda body: (
        sum(lead in (None, side) for _, side, _, _ in body.footsteps()) == count and goes(way, 0.12)(body)
    )


def in_order(*actions):
    def check(body):
        frames = [np.flatnonzero(body.doing(action)) for action in actions]
        return all(map(len, frames)) and bool((np.diff([np.median(own) for own in frames]) > 0).all())

    return check


def together(first, second):
    return lambda body: bool(
        (body.doing(first) & (gaussian_filter1d(body.doing(second) * 1.0, 4) > 0.05)).any()
    )


def both(*checks):
    return lambda body: all(check(body) for check in checks)


def comes_home(body):
    return np.linalg.norm(body.at("Hips")[:, :2], axis=1).max() > 1.5 and body.way()[0] < 0.4


def three_on_one_back(body):
    return [bool(y < 0) for *_, y in body.footsteps()] == [True, True, True, False]


def turns_about(body):
    return off(body.turn(), 180) <= 20


LEFT_KICK = uses("kick", "Left")
CASES = {
    "side": {
        "boots a ball with her left foot": LEFT_KICK,
        "lashes out with a right leg kick": uses("kick", "Right"),
        "kicks a door in using the right foot": uses("kick", "Right"),
        "waves to a friend with his left hand": uses("raise", "Left"),
        "gives a cheerful wave with her right arm": uses("raise", "Right"),
        "punches the air with his right fist": uses("punch", "Right"),
        "lands a left jab": uses("punch", "Left"),
        "throws a stone with her left arm": uses("throw", "Left"),
        "puts up his right hand": uses("raise", "Right"),
        "waves with her left hand while walking": both(uses("raise", "Left"), together("raise", "walk")),
    },
    "direction": {
        "walks off to the left": goes("left"),
        "jogs over to his right": goes("right"),
        "shuffles sideways to the right": goes("right"),
        "walks backwards nervously": backs,
        "sneaks backward": backs,
        "runs in reverse": backs,
        "marches straight ahead": goes("forward"),
        "jumps to the left": goes("left", 0.3),
        "leaps backwards": goes("backward", 0.3),
        "walks ahead, then returns to the start": comes_home,
    },
    "order": {
        "jumps, then waves": in_order("jump", "raise"),
        "kicks after walking forward": in_order("walk", "kick"),
        "before sitting down, he jumps": in_order("jump", "low"),
        "bows, then runs, then kicks": in_order("bow", "run", "kick"),
        "crouches after she waves": in_order("raise", "low"),
        "sits down and then walks away": in_order("low", "walk"),
    },
    "count": {
        "jumps just once": does("jump", 1),
        "jumps up and down four times": does("jump", 4),
        "kicks twice": does("kick", 2),
        "does five kicks": does("kick", 5),
        "punches three times": does("punch", 3),
        "bows to the crowd twice": does("bow", 2),
        "squats three times": does("low", 3),
        "takes one step back": steps(1, "backward"),
        "takes two steps forward": steps(2, "forward"),
        "walks five paces ahead": steps(5, "forward"),
        "walks backwards four steps": steps(4, "backward"),
        "takes three steps to the left": steps(3, "left"),
    },
    "angle": {
        "turns 30 degrees to the right": turns(-30),
        "rotates 45 degrees left": turns(45),
        "makes a quarter turn to her right": turns(-90),
        "swivels 120 degrees to the left": turns(120),
        "does an about face": turns(180, either=True),
        "turns 270 degrees clockwise": turns(-270),
        "turns a full 360 degrees to the left": turns(360),
        "spins twice": turns(720, either=True),
    },
    "Fg-T2M": {
        "a person kicks with his left leg then throws": both(LEFT_KICK, in_order("kick", "throw")),
        "a person kicks with his left leg while throwing": both(LEFT_KICK, together("kick", "throw")),
        "a person kicks with his left leg after throwing": both(LEFT_KICK, in_order("throw", "kick")),
        "a person takes three steps forward, then one back": three_on_one_back,
        "a person pivots 180 degrees and walks back to where he started": both(turns_about, goes("backward")),
        "a person walks forward, pivots 180 degrees and walks back to where he started": comes_home,
    },
}
SEQUENCES = (
    ("walks", "waves", "runs", "kicks", "dances", "sits down"),
    ("stands still", "walks backwards", "jumps", "sneaks", "punches", "walks"),
    ("runs", "crouches", "walks", "bows", "jogs", "looks around"),
)
STEP_SECONDS, JOIN_SECONDS = 5, (-0.3, 0.9)  # a join follows the end of the step before it


def jerks(body):
    """The mean, the 95th percentile and the peak: at the joins, and inside the steps."""
    jerk = body.jerk()
    time = (np.arange(len(jerk)) + 1.5) / FPS
    after = (time - JOIN_SECONDS[0]) % STEP_SECONDS + JOIN_SECONDS[0]
    joins = (after < JOIN_SECONDS[1]) & (time > 1) & (time < time[-1] - 1)
    return [[own.mean(), np.percentile(own, 95), own.max()] for own in (jerk[joins], jerk[~joins])]


def main(seeds="10", *groups):
    results = defaultdict(list)
    for group in groups or (*CASES, "joins"):
        for prompt, check in CASES.get(group, {}).items():
            plan = read_prompt(prompt, SILENT)
            passed = [bool(check(perform(plan.steps, seed))) for seed in range(int(seeds))]
            results[group] += passed
            print(f"{sum(passed)}/{len(passed)} {prompt}", flush=True)
        for actions in SEQUENCES * (group == "joins"):
            plan = read_prompt(", then ".join(f"{own} for {STEP_SECONDS} seconds" for own in actions), SILENT)
            for seed in range(max(int(seeds) // 3, 1)):
                joins, inside = jerks(perform(plan.steps, seed))
                results[group].append(all(np.less_equal(joins, inside)))
                print("jerk (mean, 95%, peak) at joins", np.round(joins), "and inside", np.round(inside))
    print("\n| Check | Right | Of |\n| --- | --- | --- |")
    for group, passed in results.items():
        print(f"| {group} | {np.mean(passed):.0%} | {len(passed)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
