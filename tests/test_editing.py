import bpy
import numpy as np
import pytest
from bvh_files import bvh_text
from scenes import joint, posed, snapshot

from benchmarks.motions import bends, blocked, degrees_apart, off_curve, seam_jerk, shown, size_of, skate
from motion_avatar_addon import api, cli, register, unregister
from motion_avatar_addon.scene.curves import key_field
from motion_avatar_addon.scene.files import start_empty
from motion_avatar_addon.scene.following import curve_through
from motion_avatar_addon.scene.objects import set_frame_rate
from motion_avatar_addon.scene.versions import curves_of, new_curve

BENDS = np.array([(0, 0, 0), (1, -3, 0), (4, -4, 0), (5, -1, 0)])


@pytest.fixture(scope="module")
def walkers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walkers")
    for name in ("man", "fox"):
        start_empty()
        set_frame_rate(30)
        armature = api.create(f"a {name} walks", seconds=4, triangles=3000, texture_size=256)
        armature.location, armature.rotation_euler.z = (2, -1, 0), 0.7
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"{name}.blend"))
    return folder


def opened(folder, name):
    bpy.ops.wm.open_mainfile(filepath=str(folder / f"{name}.blend"))
    return next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")


@pytest.fixture
def man(walkers):
    return opened(walkers, "man")


@pytest.fixture(params=["man", "fox"])
def walker(walkers, request):
    return opened(walkers, request.param)


def keys(action):
    return {(c.data_path, c.array_index): key_field(c, "co").tolist() for c in curves_of(action)}


def changed_frames(before, after):
    """Counted from 1."""
    count = min(len(before), len(after))
    turned = degrees_apart(before.rotations[:count], after.rotations[:count]).max(1) > 0.1
    moved = np.abs(before.positions[:count] - after.positions[:count]).max((1, 2)) > 2e-4
    return np.flatnonzero(turned | moved) + 1


def test_a_loop_closes_smoothly_on_planted_feet(walker):
    old, before = walker.animation_data.action, keys(walker.animation_data.action)
    action = api.loop(walker)
    clip = shown(walker)
    seam, middle = seam_jerk(clip)
    assert degrees_apart(*bends(clip)[[0, -1]]).max() < 1
    assert seam <= middle
    assert skate(clip, size_of(walker)) < 2
    assert action["loop"] and action != old and keys(old) == before
    assert old in [strip.action for track in walker.animation_data.nla_tracks for strip in track.strips]


def test_a_clip_that_ends_elsewhere_is_led_back_into_its_start(man):
    api.animate(man, "sits down")
    lowest = shown(man).path("Hips")[:, 2].min()
    api.loop(man)
    clip = shown(man)
    assert degrees_apart(*bends(clip)[[0, -1]]).max() < 1
    assert clip.path("Hips")[:, 2].min() < lowest + 0.05 < clip.path("Hips")[:, 2].max() - 0.15


def test_in_place_keeps_the_poses_and_records_the_speed(walker):
    before = shown(walker)
    action = api.in_place(walker)
    clip = shown(walker)
    assert np.ptp(clip.path("Root"), axis=0).max() < 1e-4
    assert degrees_apart(clip.rotations[:, 1:], before.rotations[:, 1:]).max() < 0.1
    assert action["speed"] == pytest.approx(np.linalg.norm(np.ptp(before.path("Root"), axis=0)) / 4, rel=0.1)
    api.extend(walker, seconds=1)
    api.loop(walker)
    assert np.ptp(shown(walker).path("Root"), axis=0).max() < 1e-3


@pytest.mark.parametrize("prompt", ["", "jumps"])
def test_a_retake_changes_its_range_and_nothing_else(walker, prompt):
    before = shown(walker)
    action = api.retake(walker, prompt, (30, 100), seed=2)
    changed = changed_frames(before, shown(walker))
    assert 30 <= changed.min() < 36 and 94 < changed.max() <= 100
    assert action["seed"] == "2" and action["prompt"].endswith(prompt or "walks") and action["model"]


def test_a_retake_of_some_bones_keeps_the_other_bones_keys(man):
    old = blocked(man, range(1, 122, 6), "BEZIER")
    man["mood"] = 0.0
    new_curve(old, '["mood"]', 0, "Object").keyframe_points.insert(7, 0.5)
    before = shown(man)
    new = api.retake(man, "waves with the right hand", bones="upper body")
    after, legs = shown(man), before.skeleton.below("LeftUpLeg")
    assert np.abs(after.positions[:, legs] - before.positions[:, legs]).max() < 2e-4
    assert (after.path("RightHand") - after.path("RightArm"))[:, 2].max() > 0
    for path in (('pose.bones["LeftLeg"].rotation_quaternion', 1), ('["mood"]', 0)):
        assert keys(new)[path] == keys(old)[path]


def test_a_tail_is_retaken_alone(walkers):
    fox = opened(walkers, "fox")
    before = shown(fox)
    api.retake(fox, "wags its tail", bones=["tail"])
    turned = degrees_apart(bends(before), bends(shown(fox))).max(0) > 0.1
    assert {name[:4] for name in np.array(before.skeleton.names[1:])[turned]} == {"Tail"}


def test_another_clip_guides_a_retake(man, tmp_path):
    walk = man.animation_data.action
    guide = api.animate(man, "raises both arms", seconds=2)
    (tmp_path / "guide.bvh").write_text(bvh_text(own := shown(man)))
    highest = (own.path("LeftHand") - own.path("LeftArm"))[:, 2].max()
    for source in (guide, tmp_path / "guide.bvh"):
        man.animation_data.action = walk
        api.retake(man, frames=(30, 90), bones="arms", guide=source)
        clip = shown(man)
        assert (clip.path("LeftHand") - clip.path("LeftArm"))[:, 2].max() == pytest.approx(highest, abs=0.1)


@pytest.mark.parametrize("interpolation", ["CONSTANT", "BEZIER"])
def test_in_betweens_hit_the_key_poses_and_step_between_them(walker, interpolation):
    truth, frames = shown(walker), [1, 38, 77, 121]
    blocked(walker, frames, interpolation)
    api.fill(walker, "walks")
    clip = shown(walker)
    assert not set(changed_frames(truth, clip)) & set(frames)
    assert (
        skate(clip, size_of(walker))
        < 0.15 * 180 / size_of(walker) * np.linalg.norm(np.ptp(truth.path("Root"), axis=0)) / 4
    )


@pytest.mark.parametrize("prompt", ["", "sits down"])
def test_an_extension_goes_on_from_the_last_frame(walker, prompt):
    before = shown(walker)
    api.extend(walker, prompt, seconds=3)
    clip = shown(walker)
    assert len(clip) == len(before) + 90 and not len(changed_frames(before, clip))
    moves = np.linalg.norm(np.diff(clip.path("Hips"), axis=0), axis=1)
    assert moves[118:124].max() < 2.5 * moves[:118].mean()
    sunk, gone = (
        1 - clip.path("Hips")[-1, 2] / before.path("Hips")[-1, 2],
        moves[120:].sum() / moves[:90].sum(),
    )
    assert sunk > 0.2 if prompt else gone == pytest.approx(1, abs=0.35)


def test_a_stronger_variation_differs_more_and_a_loop_stays_one(walker):
    loop = api.loop(walker)
    before, differences = shown(walker), []
    for strength in (0, 0.15, 0.9):
        walker.animation_data.action = loop
        api.vary(walker, strength)
        clip = shown(walker)
        differences.append(degrees_apart(bends(before), bends(clip)).mean())
        assert degrees_apart(*bends(clip)[[0, -1]]).max() < 1
    assert differences[0] < 0.05 < differences[1] < differences[2]


def test_takes_are_flipped_through_and_one_that_was_changed_survives(man):
    first = api.vary(man, takes=3)
    takes = api.takes(man)
    assert takes[0] == first == man.animation_data.action and len({take["seed"] for take in takes}) == 3
    shapes = [posed(man, 60)]
    assert api.flip_take(man) == takes[1]
    assert np.abs(posed(man, 60) - shapes[0]).max() > 1e-3
    curves_of(takes[1])[3].keyframe_points[5].co.y += 0.1
    names = [take.name for take in takes]
    api.flip_take(man)
    assert api.keep_take(man).name == names[2]
    assert [name in bpy.data.actions for name in names] == [False, True, True]
    assert not api.takes(man)


@pytest.mark.parametrize("prompt", ["", "walks"])
def test_a_curve_is_followed_on_planted_feet(walker, prompt):
    size = size_of(walker)
    curve = curve_through(BENDS * size / 1.8)
    curve.location.x, curve.rotation_euler.z, curve.data.bevel_depth = 3, 2, 0.1
    api.follow(walker, curve, prompt)
    clip = shown(walker)
    assert off_curve(clip, curve) < 0.05 * size
    assert (
        np.linalg.norm(
            clip.path("Root")[-1] - curve.matrix_world @ curve.data.splines[0].bezier_points[-1].co
        )
        < 0.02 * size
    )
    assert skate(clip, size) < 2


def test_a_hurry_makes_a_walker_run_and_a_ring_makes_a_loop(man):
    ring = curve_through([(2, 0, 0), (0, 2, 0), (-2, 0, 0), (0, -2, 0)], closed=True)

    def aloft(seconds):
        action = api.follow(man, ring, seconds=seconds)
        assert action["loop"] and action.frame_range[1] == 1 + 30 * seconds
        feet = [shown(man).path(side + "ToeBase")[:, 2] for side in ("Left", "Right")]
        return (np.min(feet, 0) > np.min(feet) + 0.025).mean()

    assert aloft(12) < 0.03 < aloft(4)


def test_a_game_set_fits_together(man):
    def made(prompt, seed, **options):
        api.animate(man, prompt, seed=seed, in_place=True, **options)
        return shown(man)

    idle = bends(made("idle", 1, loop=True))
    for prompt in ("sword attack", "get hit"):
        assert degrees_apart(bends(made(prompt, 2))[[0, -1]], idle[0]).max() < 1
    assert made("die", 3).path("Head")[-1, 2] < 0.5
    for prompt in ("walk", "run"):
        clip = made(prompt, 4, loop=True, seconds=2)
        ahead = -clip.turn("Root")[0] @ (np.sin(-0.7), np.cos(0.7), 0)
        assert len(clip) == 61 and degrees_apart(*bends(clip)[[0, -1]]).max() < 1
        assert (clip.path("LeftToeBase") - clip.path("RightToeBase"))[0] @ ahead > 0.3


def test_a_nameless_import_is_named_for_what_it_does(man, tmp_path):
    assert "walk" in api.describe(man)
    (tmp_path / "Take 001.bvh").write_text(text := bvh_text(shown(man)))
    (tmp_path / "My stroll.bvh").write_text(text)
    assert api.retarget(man, tmp_path / "Take 001.bvh").name.startswith("Walk")
    assert api.retarget(man, tmp_path / "My stroll.bvh").name == "My stroll"


def test_refusals_name_the_cause_and_change_nothing(man, tmp_path):
    dot, long = curve_through([(1, 1, 0)]), curve_through([(0, 0, 0), (60, 0, 0)])
    before, own = snapshot(), keys(man.animation_data.action)
    for reason, edit in {
        "too little": lambda: api.retake(man, "jumps", (40, 39)),
        "runs from 1 to 121": lambda: api.fill(man, frames=(300, 400)),
        "no frames between its keys": lambda: api.fill(man),
        "Give a frame range": lambda: api.retake(man),
        "neither a bone": lambda: api.retake(man, "waves", bones=["Tentacle"]),
        "moves none of these": lambda: api.retake(man, "waves", bones="tail"),
        "has no length": lambda: api.follow(man, dot),
        "Choose a curve": lambda: api.follow(man, man),
        "allow more time": lambda: api.follow(man, long, seconds=1),
        "in one gait": lambda: api.follow(man, long, "sits down"),
        "from 0 to 1": lambda: api.vary(man, 3),
        "number of takes": lambda: api.vary(man, takes=0),
        "no takes": lambda: api.keep_take(man),
        "MoMask": lambda: api.animate(man, "walks", method="official", model=tmp_path),
        "no method": lambda: api.animate(man, "walks", method="magic"),
    }.items():
        with pytest.raises(api.MotionAvatarError, match=reason):
            edit()
        assert snapshot() == before and keys(man.animation_data.action) == own
    man.animation_data_clear()
    for edit in (api.loop, api.in_place, api.fill, api.extend, api.vary, api.describe):
        with pytest.raises(api.MotionAvatarError, match="has no action"):
            edit(man)


@pytest.mark.parametrize("method", ["momask", "diffusion"])
def test_each_model_alone_does_the_job_and_is_recorded(walker, method):
    action = api.animate(walker, "walks, then sits down", method=method, seed=4)
    hips = shown(walker).path("Hips")
    assert hips[-1, 2] < 0.8 * hips[0, 2] and np.linalg.norm(hips[-1] - hips[0]) > 0.4 * size_of(walker)
    assert (action["prompt"], action["model"], action["seed"]) == ("walks, then sits down", method, "4")


def test_an_artists_creature_keeps_its_own_motion_outside_a_retake(scene, shared_data):
    bpy.ops.import_scene.gltf(filepath=str(shared_data / "creatures/quadruped/khronos_fox.glb"))
    fox = next(obj for obj in scene.objects if obj.type == "ARMATURE")
    fox.animation_data.action = next(action for action in bpy.data.actions if "Survey" in action.name)
    shapes = [posed(fox, frame) for frame in (5, 35, 70)]
    api.retake(fox, frames=(20, 50))
    apart = [
        np.abs(posed(fox, frame) - own).max() / size_of(fox)
        for frame, own in zip((5, 35, 70), shapes, strict=True)
    ]
    assert max(apart[::2]) < 1e-3 < apart[1] < 0.3


def test_the_sidebar_edits(man):
    register()
    try:
        bpy.context.view_layer.objects.active, own = man, bpy.context.scene.motion_avatar_edit
        own.curve, own.ranged, own.first, own.last = curve_through(BENDS), True, 20, 60
        for own.tool in ("retake", "fill", "extend", "follow", "vary"):
            own.takes, before = 2, man.animation_data.action
            assert bpy.ops.motion_avatar.edit() == {"FINISHED"} and man.animation_data.action != before
        bpy.ops.motion_avatar.take(by=1)
        assert man.animation_data.action.name.endswith("Variation 2")
        bpy.ops.motion_avatar.loop()
        bpy.ops.motion_avatar.in_place()
        bpy.ops.motion_avatar.describe()
        assert "walk" in own.words and np.allclose(joint(man, "Root", 1), joint(man, "Root", 20), atol=1e-3)
    finally:
        unregister()


def test_the_commands_edit_a_file(man, tmp_path, capsys):
    source, out = str(tmp_path / "man.glb"), str(tmp_path / "out.glb")
    api.export(man, source, "godot")
    lengths = {}
    for command in (["extend", "--seconds", "1"], ["loop", "--in-place"], ["follow", "--through", "2", "-9"]):
        assert cli.main([command[0], source, *command[1:], "-o", out, "--preset", "godot"]) == 0
        lengths[command[0]] = len(shown(next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")))
    assert lengths["loop"] <= 121 < lengths["extend"] == 151 < lengths["follow"]
    assert cli.main(["retake", source, "--frames", "9", "3", "-o", out]) == 1
    assert cli.main(["editable", source, "-o", str(tmp_path / "man.blend")]) == 0
    assert opened(tmp_path, "man").animation_data.action.name.endswith("Corrections")
    assert cli.main(["describe", source]) == 0
    assert "walk" in capsys.readouterr().out.splitlines()[-1]
