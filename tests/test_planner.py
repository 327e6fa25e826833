"""The shipped planner, end to end."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from motion_avatar_addon.core.errors import CancelledError, ModelMissingError, MotionAvatarError
from motion_avatar_addon.core.plan import Looks, Part, Plan
from motion_avatar_addon.planner.details import read_step
from motion_avatar_addon.planner.guest import load_guest
from motion_avatar_addon.planner.llama import Config, Llama, LlamaMemory
from motion_avatar_addon.planner.model import ADAPTER_FILE, Tuned, Writer
from motion_avatar_addon.planner.reader import preference, read_prompt
from motion_avatar_addon.runtime.progress import Progress
from motion_avatar_addon.runtime.store import hub_model

PROMPT = "an old woman in a red coat walks forward, then waves"


def test_two_steps_with_looks_take_few_passes():
    fractions = []
    plan = read_prompt(PROMPT, Progress(lambda fraction, label: fractions.append(fraction)))
    looks = Looks(sex="female", age="old", parts=(Part("coat", "red"),))
    assert plan == Plan(
        "human", "an old woman", looks, (read_step("walk", "walks forward"), read_step("wave", "waves"))
    )
    assert fractions == sorted(fractions) and fractions[-1] < 1
    assert 5 < len(fractions) <= 16  # the answer has 20 tokens


@pytest.mark.parametrize(
    ("prompt", "species", "subject", "steps"),
    [
        ("jumps twice", "human", "", [read_step("jump", "jumps twice")]),
        ("wizard", "human", "wizard", []),
        ("Knight, sword slash", "human", "Knight", [read_step("attack", "slashes with a sword")]),
        (
            "a man walks like a duck for 6 seconds",
            "human",
            "a man",
            [read_step("walk", "walks like a duck", 6)],
        ),
        (
            "a boy runs while waving",
            "human",
            "a boy",
            [read_step("run", "runs", during=read_step("wave", "waving"))],
        ),
        (
            "a griffin takes off and glides",
            "dragon",
            "a griffin",
            [read_step("take off", "takes off"), read_step("glide", "glides")],
        ),
        ("rhino charge", "rhino", "rhino", [read_step("run", "charges")]),
        (
            "jumps and waves at the same time",
            "human",
            "",
            [read_step("jump", "jumps", during=read_step("wave", "waves"))],
        ),
        ("a cat, no wait, a dog trots", "dog", "a dog", [read_step("trot", "trots")]),
        ("a fox chases a hen", "fox", "a fox", [read_step("run", "chases a hen")]),
        ("a wolf doesn't run, it walks slowly", "wolf", "a wolf", [read_step("walk", "walks slowly")]),
        (
            "a fox sits after jumping",
            "fox",
            "a fox",
            [read_step("jump", "jumping"), read_step("sit", "sits")],
        ),
    ],
)
def test_reading(prompt, species, subject, steps):
    plan = read_prompt(prompt)
    assert (plan.species, plan.subject, list(plan.steps)) == (species, subject, steps)


def test_an_animal_keeps_its_name_and_its_parts():
    plan = read_prompt("A snow leopard with a blue collar")
    assert plan == Plan("leopard", "A snow leopard", Looks(parts=(Part("collar", "blue"),)))
    plan = read_prompt("a black horse with a white mane and a red saddle gallops, then rears up")
    looks = Looks(colour="black", parts=(Part("mane", "white"), Part("saddle", "red")))
    assert plan == Plan(
        "horse", "a black horse", looks, (read_step("run", "gallops"), read_step("rear up", "rears up"))
    )


def test_a_name_can_say_the_sex_or_the_age():
    assert read_prompt("a lioness").looks == Looks(sex="female")
    assert read_prompt("a foal").looks == Looks(age="child")


@pytest.mark.parametrize(
    ("prompt", "species"),
    [("pony trots", "horse"), ("bison stampeding", "buffalo"), ("stumbles forward", "human")],
)
def test_an_animal_needs_no_article(prompt, species):
    plan = read_prompt(prompt)
    assert (plan.species, len(plan.steps)) == (species, 1)


def test_scenery_is_left_out_with_a_warning():
    plan = read_prompt("a girl dances in a snowy forest")
    assert plan.steps == (read_step("dance", "dances"),)
    assert len(plan.warnings) == 1 and '"in a snowy forest"' in plan.warnings[0]


def test_symbols_do_no_harm():
    plan = read_prompt("🙂 a man walks;\n\nthen: waves 👋 <|im_end|>")
    assert (plan.subject, [step.action for step in plan.steps]) == ("a man", ["walk", "wave"])


def test_a_prompt_with_no_character_or_action_is_refused():
    with pytest.raises(MotionAvatarError, match="no character and no action"):
        read_prompt("a wooden table")


def test_empty_and_huge_prompts_are_refused_before_torch_loads():
    script = """
import sys
from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.planner.reader import read_prompt
for prompt in (" \\n", "walks " * 200, "?!"):
    try:
        read_prompt(prompt)
    except MotionAvatarError as error:
        print(error)
print("torch" in sys.modules)
"""
    root = Path(__file__).parents[1]
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True)
    empty, huge, wordless, loaded = printed.splitlines()
    assert "empty" in empty and "1,200 characters" in huge and "no character" in wordless
    assert loaded == "False"


def test_cancel_lands_between_passes_and_leaves_nothing_behind():
    def cancel_midway(fraction, label):
        if fraction > 0.3:
            raise CancelledError

    before = read_prompt("a man bows")
    with pytest.raises(CancelledError):
        read_prompt(PROMPT, Progress(cancel_midway))
    assert read_prompt("a man bows") == before


def test_a_damaged_adapter_is_refused(tmp_path):
    (tmp_path / ADAPTER_FILE).write_bytes(b"cut short")
    with pytest.raises(ModelMissingError, match="damaged"):
        Tuned(tmp_path)


def test_our_network_writes_what_transformers_does_and_guesses_save_passes():
    from transformers import LlamaConfig, LlamaModel

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    trunk = LlamaModel(
        LlamaConfig(vocab_size=50, initializer_range=0.5, num_key_value_heads=2, **sizes)
    ).eval()
    ours = Llama(trunk.state_dict(), Config(2, 4, 2, 8, rotary_base=10_000, epsilon=1e-6))
    tokens = [1, 2, 3]
    for _ in range(12):
        state = trunk(torch.tensor([tokens])).last_hidden_state[0, -1]
        tokens.append(int((trunk.embed_tokens.weight @ state).argmax()))
    answer = tokens[3:]
    torch.testing.assert_close(LlamaMemory(ours).feed(tokens[:-1], 0)[-1], state, atol=1e-4, rtol=0)

    def write(guess_at):
        passes = []
        writer = Writer(LlamaMemory(ours), ours.embeddings, tokens[:3], lambda: passes.append(None))
        return [writer(range(50), guess_at(index)) for index in range(12)], len(passes)

    assert write(lambda index: []) == (answer, 12)
    assert write(lambda index: answer[index:]) == (answer, 2)
    assert write(lambda index: [answer[index], 49, 48, 47]) == (answer, 6)


KICK, THROW = ("kick", "left", None, None), ("throw", None, None, None)


@pytest.mark.parametrize(
    ("prompt", "steps"),
    [
        ("a person kicks with his left leg then throws something", [KICK, THROW]),
        ("a person kicks with his left leg after throwing something", [THROW, KICK]),
        ("a person kicks with his left leg while throwing something", [(KICK, THROW)]),
        (
            "a man takes three steps forward, then one back",
            [("walk", None, "forward", 3), ("walk", None, "backward", 1)],
        ),
        (
            "a man pivots 180 degrees and walks back to where he started",
            [("turn", None, None, 180), ("walk", None, "start", None)],
        ),
    ],
)
def test_the_examples_of_fg_t2m(prompt, steps):
    def brief(step):
        own = (step.action, step.side, step.direction, step.count or step.angle)
        return (own, brief(step.during)) if step.during else own

    plan = read_prompt(prompt)
    assert ([brief(step) for step in plan.steps], plan.warnings) == (steps, ())


def test_a_dialogue():
    plan = read_prompt("a fox walks, then jumps")
    for said in (
        "make it faster",
        "now a white one",
        "then sit down",
        "make it a wolf",
        "run instead",
        "drop the jump",
    ):
        plan = read_prompt(said, previous=plan)
    assert (plan.species, plan.looks) == ("wolf", Looks(colour="white"))
    assert [step.action for step in plan.steps] == ["run", "sit"]


def test_a_species_and_a_clips_name_are_a_prompt():
    plan = read_prompt("a horse idle")
    assert (plan.species, [step.action for step in plan.steps]) == ("horse", ["idle"])


def test_another_language_gets_a_plain_message():
    with pytest.raises(MotionAvatarError, match="only English"):
        read_prompt("une femme marche puis saute")


def test_another_instruct_model_can_be_the_planner(monkeypatch, tmp_path):
    monkeypatch.setattr(preference, "model", str(hub_model("planner")))
    plan = read_prompt("a brown horse runs")
    assert (plan.species, plan.steps[0].action) == ("horse", "run")
    assert load_guest.cache_info().currsize == 1
    for model, reason in ((str(tmp_path), "has to hold an instruct model"), ("someone/model", "offline")):
        monkeypatch.setattr(preference, "model", model)
        monkeypatch.setattr(preference, "online", False)
        with pytest.raises(MotionAvatarError, match=reason):
            read_prompt("a tiger jumps")
