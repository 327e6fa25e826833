"""The grammar and the training data. These need the tokenizer, but no forward pass."""

from itertools import permutations
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motion_avatar_addon.core import vocabulary
from motion_avatar_addon.core.plan import Looks, Part, Plan, Step
from motion_avatar_addon.planner.form import OVERALL, TRAITS, Example, Form, Speller
from motion_avatar_addon.planner.reader import make_plan
from motion_avatar_addon.planner.wording import split_words
from motion_avatar_addon.runtime.store import hub_model
from motion_avatar_addon.training.planner.generator import make_example
from motion_avatar_addon.training.planner.phrasebook import tables
from motion_avatar_addon.training.planner.scoring import REFUSED, read_split
from motion_avatar_addon.training.planner.trainer import make_lesson

LOOKS = [*(label for labels in TRAITS.values() for label in labels), *vocabulary.COLOURS, *vocabulary.PARTS]


@pytest.fixture(scope="module")
def speller():
    return Speller(hub_model("planner"))


def dictated(example, speller):
    """The plan that a model which wrote the example's answer would give."""
    answer = iter(speller.answer(example))

    def pick(options, guess):
        token = next(answer)
        assert token in options
        return token

    wording = split_words(example.prompt)
    return make_plan(wording, Form(wording, speller, pick).fill())


@pytest.mark.parametrize("labels", [vocabulary.BODY_PLAN_OF, vocabulary.ACTIONS, [*LOOKS, OVERALL]])
def test_no_label_starts_with_a_rival(labels, speller):
    spelled = [speller.label(label) for label in labels]
    assert not [(short, long) for short, long in permutations(spelled, 2) if long[: len(short)] == short]


def test_an_answer_becomes_a_plan(speller):
    example = Example(
        "A short Woman in blue with short red hair walks left for 2 s, then right in the park",
        "a short woman",
        looks=("female", "short", "blue", OVERALL, "ginger", "short hair"),
        steps=(("walk", "walks left"), ("walk", "right", "walks")),
        left_out=("in the park",),
    )
    plan = dictated(example, speller)
    looks = Looks(sex="female", size="short", colour="blue", parts=(Part("short hair", "ginger"),))
    steps = (Step("walk", "walks left", 2.0), Step("walk", "walks right"))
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
    plan = dictated(Example(prompt, steps=(("walk", "walks"), ("wave", "waves"))), speller)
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
    example = Example(prompt, "a man", looks=looks, steps=(("walk", "walks"), ("wave", "waves")))
    assert [warning.split('"')[1] for warning in dictated(example, speller).warnings] == skipped


@pytest.mark.parametrize(("species", "warned"), [("human", ["tail"]), ("fox", [])])
def test_only_a_person_is_warned_of_an_animal_part(species, warned, speller):
    example = Example("someone with a red tail and a hat", "someone", species, ("red", "tail", "hat"))
    assert [warning.split('"')[1] for warning in dictated(example, speller).warnings] == warned


def test_a_linking_word_is_not_reported_as_scenery(speller):
    example = Example("walks and waves", steps=(("walk", "walks"), ("wave", "waves")), left_out=("and",))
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
    plan = dictated(Example(prompt, steps=(("run", "runs"), ("wave", "waves")), left_out=left_out), speller)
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
        assert step.text and all(word in prompt for word in step.text.split())
    copied = [*answer.subject, *(word for step in answer.steps for word in step.own)]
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
    assert not [example.prompt for example in examples if set(example.prompt) & set("$#*~()/+")]
    assert sum(make_lesson(example, speller) is None for example in examples) <= 5
    assert {len(example.steps) for example in examples} == set(range(7))


@pytest.mark.parametrize("name", ["test", "dev"])
def test_the_splits_use_the_vocabulary(name):
    coloured = {f"{colour} {part}" for colour in vocabulary.COLOURS for part in (*vocabulary.PARTS, OVERALL)}
    for labels in read_split(name).values():
        assert labels.species in (REFUSED, *vocabulary.BODY_PLAN_OF)
        assert labels.looks <= {*LOOKS, *coloured}
        assert set(labels.actions) <= set(vocabulary.ACTIONS)
