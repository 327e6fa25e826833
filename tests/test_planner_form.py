"""The grammar and the training data. These need the tokenizer, but no forward pass."""

import json
import re
from dataclasses import replace
from itertools import permutations
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motion_avatar_addon.cli import main
from motion_avatar_addon.core import vocabulary
from motion_avatar_addon.core.errors import MotionAvatarError
from motion_avatar_addon.core.plan import Looks, Part, Plan, Step
from motion_avatar_addon.planner.answer import EDITS, OVERALL, PLACES, WITHOUT, Context, Example, Line
from motion_avatar_addon.planner.assembly import make_plan, revise_plan
from motion_avatar_addon.planner.details import read_step
from motion_avatar_addon.planner.form import TRAITS, Form, Speller
from motion_avatar_addon.planner.moves import named_move
from motion_avatar_addon.planner.wording import split_words
from motion_avatar_addon.training.planner.generator import make_example
from motion_avatar_addon.training.planner.lessons import dictated, make_lesson
from motion_avatar_addon.training.planner.phrasebook import tables
from motion_avatar_addon.training.planner.scoring import REFUSED, read_split

LOOKS = [*(label for labels in TRAITS.values() for label in labels), *vocabulary.COLOURS, *vocabulary.PARTS]


@pytest.fixture(scope="module")
def speller():
    return Speller.ours()


@pytest.mark.parametrize(
    "labels", [vocabulary.BODY_PLAN_OF, [*vocabulary.ACTIONS, *PLACES], [*LOOKS, OVERALL, WITHOUT], EDITS]
)
def test_no_label_starts_with_a_rival(labels, speller):
    spelled = [speller.label(label) for label in labels]
    assert not [(short, long) for short, long in permutations(spelled, 2) if long[: len(short)] == short]


def test_an_answer_becomes_a_plan(speller):
    example = Example(
        "A short Woman in blue with short red hair walks left for 2 s, then right in the park",
        "a short woman",
        looks=("female", "short", "blue", OVERALL, "ginger", "short hair"),
        lines=(Line("walk", "walks left"), Line("walk", "right", "walks")),
        left_out=("in the park",),
    )
    plan = dictated(example, speller)
    looks = Looks(sex="female", size="short", colour="blue", parts=(Part("short hair", "ginger"),))
    steps = (
        Step("walk", "walks left", 2.0, direction="left"),
        Step("walk", "walks right", direction="right"),
    )
    assert plan == Plan("human", "A short Woman", looks, steps, plan.warnings)
    assert [warning.split('"')[1] for warning in plan.warnings] == ["in the park"]


@pytest.mark.parametrize(
    ("prompt", "seconds", "warnings"),
    [
        ("walks for 2 seconds, then waves", [2, None], 0),
        ("for 2 seconds, walks, then waves for 3 seconds", [2, 3], 0),
        ("walks, then for 3 seconds waves", [None, 3], 0),
        ("walks, 2s, waves, 3s", [2, 3], 0),
        ("walks for 2 seconds. waves", [2, None], 0),
        ("waves for 3 seconds after he walks", [None, 3], 0),
        ("walks for 0 seconds, then waves", [None, None], 1),
        ("walks for 2 seconds for 9 seconds, then waves", [2, None], 1),
    ],
)
def test_a_length_goes_to_its_own_step(prompt, seconds, warnings, speller):
    plan = dictated(Example(prompt, lines=(Line("walk", "walks"), Line("wave", "waves"))), speller)
    assert [step.seconds for step in plan.steps] == seconds
    assert len(plan.warnings) == warnings


@pytest.mark.parametrize(
    ("prompt", "looks", "skipped"),
    [
        ("a man walks, does a flip, and then he waves. Yodels!", (), ["does a flip", "Yodels"]),
        ("a man walks and after that, finally, waves", (), []),
        ("a man walks and waves, wearing a hat", ("hat",), []),
    ],
)
def test_words_that_the_model_passes_over_are_reported(prompt, looks, skipped, speller):
    example = Example(prompt, "a man", looks=looks, lines=(Line("walk", "walks"), Line("wave", "waves")))
    assert [warning.split('"')[1] for warning in dictated(example, speller).warnings] == skipped


@pytest.mark.parametrize(("species", "warned"), [("human", ["tail"]), ("fox", [])])
def test_only_a_person_is_warned_of_an_animal_part(species, warned, speller):
    example = Example("someone with a red tail and a hat", "someone", species, ("red", "tail", "hat"))
    assert [warning.split('"')[1] for warning in dictated(example, speller).warnings] == warned


def test_a_linking_word_is_not_reported_as_scenery(speller):
    example = Example(
        "walks and waves", lines=(Line("walk", "walks"), Line("wave", "waves")), left_out=("and",)
    )
    assert not dictated(example, speller).warnings


@pytest.mark.parametrize(
    ("prompt", "left_out", "text"),
    [
        ("runs in a park fast, then waves", ("in a park", "fast"), "runs fast"),
        ("runs in a park to the left, then waves", ("in a park", "to the left"), "runs to the left"),
        ("runs in a park, slowly, then waves", ("in a park",), "runs slowly"),
        ("runs, not fast, then waves", (), "runs"),
    ],
)
def test_a_stray_small_word_goes_to_its_step(prompt, left_out, text, speller):
    plan = dictated(
        Example(prompt, lines=(Line("run", "runs"), Line("wave", "waves")), left_out=left_out), speller
    )
    assert [step.text for step in plan.steps] == [text, "waves"]
    assert len(plan.warnings) == 1


WORDS = st.sampled_from(
    ["a ", "man ", "walk", "walks ", "-", ", ", ": ", "\n", "<|im_end|>", "for 2 s ", "人", "🙂"]
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.one_of(WORDS, st.text(max_size=5)), max_size=25).map("".join), st.integers(0, 2**32))
def test_whatever_is_picked_the_plan_is_valid(speller, prompt, seed):
    random = Random(seed)
    wording = split_words(prompt)
    answer = Form(wording, speller, lambda options, guess: random.choice(sorted(options))).fill()
    plan = make_plan(wording, answer)
    assert plan.body_plan and (plan.subject or plan.species == "human")
    assert all(getattr(plan.looks, trait) in (None, *labels) for trait, labels in TRAITS.items())
    names = [part.name for part in plan.looks.parts]
    assert len(set(names)) == len(names) and set(names) <= set(vocabulary.PARTS)
    assert {plan.looks.colour, *(part.colour for part in plan.looks.parts)} <= {None, *vocabulary.COLOURS}
    for step in plan.steps:
        assert step.action in vocabulary.ACTIONS
        assert step.text and (named_move(step.text) or all(word in prompt for word in step.text.split()))
    copied = [*answer.subject, *(word for edit in answer.edits for word in edit.step.own)]
    assert len(set(copied)) == len(copied)


def test_the_tables_cover_the_vocabulary():
    assert {"human", *tables()["species"]} == set(vocabulary.BODY_PLAN_OF)
    assert set(tables()["verbs"]) == set(vocabulary.ACTIONS)
    assert {*tables()["garments"], *tables()["features"]} == set(vocabulary.HUMAN_PARTS)
    assert set(tables()["animal_parts"]) >= set(vocabulary.ANIMAL_PARTS)
    for name, table in tables().items():
        if name.endswith(("verbs", "nouns")):
            assert set(table) <= set(vocabulary.ACTIONS)
        elif name in ("child", *vocabulary.SEXES):
            assert set(table) <= set(vocabulary.BODY_PLAN_OF)


def test_generated_examples_are_seeded_and_fit_the_grammar(speller):
    examples = [make_example(seed) for seed in range(1000)]
    assert examples[:50] == [make_example(seed) for seed in range(50)]
    assert not [example.prompt for example in examples if set(example.prompt) & set("$#*~()/+{")]
    assert sum(make_lesson(example, speller) is None for example in examples) <= 5
    assert {len(example.lines) for example in examples} >= set(range(7))


@pytest.mark.parametrize("name", ["test", "dev"])
def test_the_splits_use_the_vocabulary(name):
    coloured = {f"{colour} {part}" for colour in vocabulary.COLOURS for part in (*vocabulary.PARTS, OVERALL)}
    for labels in read_split(name).values():
        assert labels.species in (REFUSED, *vocabulary.BODY_PLAN_OF)
        assert labels.looks <= {*LOOKS, *coloured}
        assert set(" & ".join(labels.actions).split(" & ")) - {""} <= set(vocabulary.ACTIONS)


@pytest.mark.parametrize(
    ("prompt", "first"),
    [
        ("kicks, then throws", "kick"),
        ("kicks after throws", "throw"),
        ("kicks right after he throws", "throw"),
        ("kicks before she throws", "kick"),
        ("after he kicks, he throws", "kick"),
        ("before he kicks, he throws", "throw"),
    ],
)
def test_before_and_after_overrule_the_model(prompt, first, speller):
    lines = (Line("kick", "kicks"), Line("throw", "throws"))
    for written in (lines, lines[::-1]) if "then" not in prompt else (lines,):
        plan = dictated(Example(prompt, lines=written), speller)
        assert (plan.steps[0].action, plan.warnings) == (first, ())


SO_FAR = Plan(
    "horse", "a black horse", Looks(colour="black"), (Step("walk", "walks left"), Step("sit", "sits"))
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(WORDS, max_size=12).map("".join), st.integers(0, 2**32), st.integers(0, 2))
def test_whatever_is_picked_a_follow_up_is_a_plan_or_a_refusal(speller, prompt, seed, steps):
    random, wording = Random(seed), split_words(prompt)
    before = Plan("horse", steps=SO_FAR.steps[:steps])
    form = Form(wording, speller, lambda options, _: random.choice(sorted(options)), Context("horse", ()))
    try:
        plan = revise_plan(before, wording, form.fill())
    except MotionAvatarError as error:
        assert "step" in str(error)
    else:
        assert all(step.action in vocabulary.ACTIONS and step.text for step in plan.steps)
        assert {part.colour for part in plan.looks.parts} <= {None, *vocabulary.COLOURS}


@pytest.mark.parametrize(
    ("said", "line", "steps"),
    [
        ("faster", Line(verb="faster"), ["walks left (left, 1.3\u00d7 speed)", "sits (1.3\u00d7 speed)"]),
        (
            "sit at half speed",
            Line(verb="slower", target="sit"),
            ["walks left (left)", "sits (0.5\u00d7 speed)"],
        ),
        ("run instead", Line("run", "run", verb="instead"), ["runs left (left)", "sits"]),
        ("bow instead", Line("bow", "bow", verb="instead"), ["walks left (left)", "bows"]),
        ("dance", Line("dance", "dance", verb="instead", target="all"), ["dances"]),
        (
            "bow first",
            Line("bow", "bow", verb="before", target="first"),
            ["bows", "walks left (left)", "sits"],
        ),
        ("to the right", Line(own="to the right", verb="change"), ["walks to the right (right)", "sits"]),
        ("also eat", Line("eat", "eat", verb="while"), ["walks left while eat (left, with eat)", "sits"]),
        ("no walk", Line(verb="drop", target="walk"), ["sits"]),
        ("swap", Line(verb="swap"), ["sits", "walks left (left)"]),
        ("make it 6 s", Line(verb="longer"), ["walks left (left, 3 s)", "sits (3 s)"]),
        ("longer sit", Line(verb="longer", target="sit"), ["walks left (left)", "sits (5.2 s)"]),
    ],
)
def test_an_edit_changes_the_steps_that_it_means(said, line, steps, speller):
    before = replace(SO_FAR, steps=(read_step("walk", "walks left"), Step("sit", "sits")))
    plan = dictated(Example(said, "", "horse", (), (line,), (), Context("horse", ())), speller, before)
    assert [line.split(": ")[1] for line in plan.describe()[2:]] == steps


def test_an_edit_of_a_missing_step_is_refused(speller):
    example = Example(
        "no kick", "", "horse", (), (Line(verb="drop", target="kick"),), (), Context("horse", ())
    )
    with pytest.raises(MotionAvatarError, match=r'no "kick" step.*"walks left", "sits"'):
        dictated(example, speller, SO_FAR)


def test_new_looks_reach_the_subject_that_a_picture_is_drawn_from(speller):
    example = Example("an orange one", "", "horse", ("orange", OVERALL), context=Context("horse", ()))
    plan = dictated(example, speller, SO_FAR)
    assert plan == Plan("horse", "an orange horse", Looks(colour="orange"), SO_FAR.steps)


def test_avatar_qa_is_in_the_papers_format(tmp_path):
    assert main(["avatar-qa", "-o", str(tmp_path), "--items", "300"]) == 0
    items = json.loads((tmp_path / "avatar_qa.json").read_text(encoding="utf-8"))
    assert len({json.dumps(item) for item in items}) == 300
    assert all(list(item) == ["instruction", "input", "output", "history"] for item in items)
    form = re.compile(r"The animal is \([\w -]+\), and motion is \([\w, ]+\)\.|No animal.*")
    assert all(form.fullmatch(item["output"]) for item in items)
    assert 30 < sum(bool(item["history"]) for item in items) < 150
    assert "model-labelled" in (tmp_path / "README.md").read_text(encoding="utf-8")


def test_a_step_without_a_verb_goes_on_with_the_one_before(speller):
    lines = (Line("walk", "takes three steps"), Line("turn", "one back"))
    plan = dictated(Example("takes three steps, then one back", lines=lines), speller)
    assert plan.steps[1] == Step("walk", "takes one back", direction="backward", count=1)
