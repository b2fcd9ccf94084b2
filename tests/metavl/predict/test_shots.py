import pytest
import torch
from configs import PAPER

from lowshot.core.parquet import write_rows
from lowshot.metavl.predict.check_prompts import longest_prompt
from lowshot.metavl.predict.rank_images import nearest_images
from lowshot.metavl.predict.shots import QuestionSet, ShotSampler, nested_counts
from lowshot.metavl.settings import PromptCheck, PromptSettings

PROMPT = PAPER.metavl.prompts["authors"]


@pytest.fixture(scope="module")
def questions(tmp_path_factory):
    """Two questions an image. Each has its own answer, and the last is the longest."""
    rows = [
        {
            "split": "test" if n < 40 else "train",
            "id": f"q{n}",
            "image": f"i{n // 2}",
            "question": "?" * n,
            "answer": f"a{n}",
        }
        for n in range(240)
    ]
    path = tmp_path_factory.mktemp("questions") / "questions.parquet"
    write_rows(path, rows)
    return QuestionSet(path)


def asking(**changes):
    standard = {"selector": "random", "shared_sets": None, "control": None, "seed": 0}
    return PromptSettings(dataset="d", prompt=PROMPT, max_new_tokens=7, **standard | changes)


def shown(questions, field, **changes):
    showing = ShotSampler(asking(**changes), questions)
    return [[shot[field] for shot in showing.demonstrations(q, 3)] for q in questions.test]


def test_another_image_is_another_test_questions(questions):
    showing = ShotSampler(asking(control="other_image"), questions)
    pairs = {(q["image"], showing.query(q)["image"]) for q in questions.test}
    assert all(own != other for own, other in pairs)
    assert {other for _, other in pairs} == {own for own, _ in pairs}
    assert shown(questions, "image", control="other_image") == shown(questions, "image")


def test_no_image_leaves_none_in_the_prompt(questions):
    assert (
        ShotSampler(asking(control="no_image"), questions).query(questions.test[0])["image"] is None
    )
    assert shown(questions, "image", control="no_image") == [[None] * 3] * 40
    assert shown(questions, "answer", control="no_image") == shown(questions, "answer")


def test_shuffling_changes_the_answers_alone(questions):
    for field in ("id", "image", "question"):
        assert shown(questions, field, control="shuffled_answers") == shown(questions, field)
    true, given = shown(questions, "answer"), shown(questions, "answer", control="shuffled_answers")
    assert sum(len({*a} & {*b}) for a, b in zip(true, given, strict=True)) < 10


def test_shared_sets_are_few(questions):
    assert len({*map(tuple, shown(questions, "id", selector="shared", shared_sets=3))}) == 3
    assert len({*map(tuple, shown(questions, "id"))}) == 40


def test_the_most_similar_image_stands_last(questions):
    showing = ShotSampler(asking(selector="similar"), questions, {"i0": ["i30", "i50", "i40"]})
    for count, images in (
        (1, ["i30"]),
        (3, ["i40", "i50", "i30"]),
        (4, ["i30", "i40", "i50", "i30"]),
    ):
        assert [s["image"] for s in showing.demonstrations(questions.test[0], count)] == images
    assert nested_counts(showing._settings, [1, 3]) == [[1], [3]]


def test_nearness_is_the_cosine_and_an_image_is_not_its_own_neighbour():
    pool = torch.tensor([[9.0, 9.0], [0.1, 0.01], [0.0, 1.0], [1.0, 0.0]])
    found = nearest_images(["x"], pool[3:], ["long", "aligned", "across", "x"], pool)
    assert found == {"x": ["aligned", "long", "across"]}


def test_the_longest_prompt_is_counted_to_the_token(questions):
    def longest(shots, **changes):
        names = dict.fromkeys(["model", "condition", "language_model", "encoder"], "")
        check = PromptCheck(**names, shots=shots, asking=asking(**changes))
        return longest_prompt(check, questions, lambda text: [*text.encode()], image_tokens=144)

    query = len(f"Please answer the question.Question: {'?' * 39} Answer:") + 144 + 7
    assert longest(0) == (query, "q39")
    assert longest(0, control="no_image") == (query - 144, "q39")
    worst_shot = len(f"Please answer the question.Question: {'?' * 239} Answer: a239") + 144
    assert longest(1, selector="similar") == (query + worst_shot, "q39")


def test_alike_shots_share_the_most_first_words_and_are_nested(tmp_path):
    pool = ["What is it?", "Is it red?", "what color is the bus", "What color are they?", "Why?"]
    rows = [
        {
            "split": "train" if n else "test",
            "id": text,
            "image": "i",
            "question": text,
            "answer": "",
        }
        for n, text in enumerate(["What color is the car?", *pool])
    ]
    write_rows(tmp_path / "questions.parquet", rows)
    questions = QuestionSet(tmp_path / "questions.parquet")
    sampler = ShotSampler(asking(selector="alike"), questions)
    two, six = ([s["id"] for s in sampler.demonstrations(questions.test[0], n)] for n in (2, 6))
    assert six[:3] == [*two, pool[0]] == [pool[2], pool[3], pool[0]]
    assert (len(six), {*six}) == (6, {*pool})


def own_set(folder, images):
    """Two questions an image, and each is both asked and in the pool."""
    rows = [
        {"split": split, "id": f"q{n}", "image": f"i{n // 2}", "question": "Why", "answer": f"a{n}"}
        for split in ("test", "train")
        for n in range(2 * images)
    ]
    write_rows(folder / "questions.parquet", rows)
    return QuestionSet(folder / "questions.parquet")


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"selector": "shared", "shared_sets": 2},
        {"selector": "alike"},
        {"selector": "similar"},
        {"control": "other_image"},
        {"control": "shuffled_answers"},
    ],
)
def test_no_prompt_of_an_own_set_repeats_an_image_or_holds_its_answer(tmp_path, changes):
    own = own_set(tmp_path, 5)
    nearest = {f"i{n}": [f"i{(n + step) % 5}" for step in range(1, 5)] for n in range(5)}
    sampler = ShotSampler(asking(distinct_images=True, **changes), own, nearest)
    for question in own.test:
        shots, fewer = (sampler.demonstrations(question, count) for count in (3, 2))
        assert len({row["image"] for row in [*shots, sampler.query(question)]}) == 4
        assert question["answer"] not in [shot["answer"] for shot in shots]
        if changes.get("selector") == "similar":
            assert [shot["image"] for shot in shots] == nearest[question["image"]][2::-1]
        else:
            assert fewer == shots[:2]


def test_with_too_few_images_other_questions_come_before_any_repeats(tmp_path):
    own = own_set(tmp_path, 3)
    shots = ShotSampler(asking(distinct_images=True), own).demonstrations(own.test[0], 5)
    assert {shot["image"] for shot in shots[:2]} == {"i1", "i2"}
    assert sorted(shot["id"] for shot in shots[:4]) == ["q2", "q3", "q4", "q5"]
    assert shots[4] == shots[0]
