import gc
import json
import shutil
from collections import Counter

import pytest
from configs import PAPER, changed

from lowshot.core.errors import LowshotError
from lowshot.core.parquet import read_table
from lowshot.data.folder import DatasetFolder, Member
from lowshot.metavl.data.json_records import read_records
from lowshot.metavl.data.prepare_captions import read_captions
from lowshot.metavl.data.prepare_tasks import prepare_tasks, read_task
from lowshot.metavl.data.questions import Question, read_gqa, read_vqa, select_subset
from lowshot.samplesize.classifier.prepare_texts import prepare_texts, read_texts

TEXTS, QUESTIONS = PAPER.samplesize.datasets, PAPER.metavl.datasets


def member(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return Member(path)


def read_test_split(root, dataset):
    entry = QUESTIONS[dataset]
    files = [DatasetFolder(root / entry.folder).require([name]) for name in entry.test_files]
    return read_gqa(*files) if entry.layout == "gqa" else read_vqa(*files, entry.gold)


@pytest.mark.parametrize("dataset", ["imdb", "sst2", "dbpedia"])
def test_an_archive_and_its_unpacked_files_prepare_alike(archives, tmp_path, dataset):
    entry, splits = TEXTS[dataset], PAPER.samplesize.splits
    (archive,) = (archives / entry.folder).iterdir()
    shutil.unpack_archive(archive, tmp_path / "unpacked")
    prepare_texts(entry, splits, archive.parent, tmp_path / "a.parquet")
    prepare_texts(entry, splits, tmp_path / "unpacked", tmp_path / "b.parquet")
    assert read_table(tmp_path / "a.parquet") == read_table(tmp_path / "b.parquet")
    sizes = Counter(read_table(tmp_path / "a.parquet")["split"].to_pylist())
    assert sizes == {"pool": 210, "validation": 90, "test": 40}


def test_splits_are_disjoint_and_a_sorted_file_is_shuffled(tmp_path):
    member(
        tmp_path / "train.csv", "text,label\n" + "".join(f"t{n},{n // 50}\n" for n in range(100))
    )
    member(tmp_path / "test.csv", "text,label\nx,0\n")
    prepare_texts(TEXTS["imdb"], PAPER.samplesize.splits, tmp_path, tmp_path / "out.parquet")
    pool, held = (
        read_table(tmp_path / "out.parquet", s).to_pydict() for s in ("pool", "validation")
    )
    assert len({*pool["text"], *held["text"]}) == 100
    assert {*pool["label"][:10]} == {"0", "1"}


def test_a_test_label_that_training_lacks_is_refused(tmp_path):
    member(tmp_path / "train.csv", "text,label\na,pos\nb,neg\n")
    member(tmp_path / "test.csv", "text,label\nx,Positive\n")
    with pytest.raises(LowshotError, match="Positive"):
        prepare_texts(TEXTS["imdb"], PAPER.samplesize.splits, tmp_path, tmp_path / "out.parquet")


@pytest.mark.parametrize(
    ("before", "after", "line"), [("class,headline,body\n", "", 1), ("", "6,Total,\n", 5)]
)
def test_an_unknown_header_or_a_total_does_not_become_a_class(tmp_path, before, after, line):
    member(tmp_path / "train.csv", before + "1,a,b\n2,c,d\n1.0,e,f\n2,g,h\n" + after)
    with pytest.raises(LowshotError, match=f"line {line}: .*a header or a total"):
        read_texts(DatasetFolder(tmp_path), TEXTS["ag_news"], "train")


def test_a_listed_task_that_is_missing_is_an_error(archives, tmp_path):
    tasks = changed(PAPER.metavl.tasks, names=["scene_facts", "gigaword"])
    with pytest.raises(LowshotError, match=r"has no gigaword_16384_100_train\.jsonl"):
        prepare_tasks(tasks, archives / "metaicl", tmp_path / "out.parquet")


def test_a_bad_task_line_is_named(tmp_path):
    file = member(tmp_path / "t.jsonl", '{"input": "a", "output": "b"}\n\n{"input": "a"}\n')
    with pytest.raises(LowshotError, match=r"t\.jsonl, line 3.*output"):
        read_task(file, "t", 10)


def test_a_damaged_archive_is_named(archives, tmp_path):
    (tmp_path / "SST-2.zip").write_bytes((archives / "sst2" / "SST-2.zip").read_bytes()[:500])
    with pytest.raises(LowshotError, match=r"SST-2\.zip is damaged"):
        read_texts(DatasetFolder(tmp_path), TEXTS["sst2"], "train")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"1": {"imageId": "1", "question": "q", "answer": "a"}, "2": {', "not valid"),
        ({"1": {"imageId": "1", "question": "q"}}, "record 1: no field 'answer'"),
        ({"1": {"imageId": "1", "question": "q", "answer": None}}, "must be text"),
        ([], "no records"),
    ],
)
def test_a_bad_question_file_is_refused(tmp_path, content, message):
    with pytest.raises(LowshotError, match=message):
        read_gqa(member(tmp_path / "q.json", content))


@pytest.mark.parametrize(
    ("gold", "extra", "expected"),
    [("majority", {"multiple_choice_answer": "c"}, "c"), ("majority", {}, "b"), ("first", {}, "a")],
)
def test_the_gold_answer(tmp_path, gold, extra, expected):
    asked = {"questions": [{"question_id": 1, "image_id": 2, "question": "q"}]}
    answers = [{"answer": answer} for answer in "abbc"]
    annotated = {"annotations": [{"question_id": 1, "answers": answers, **extra}]}
    files = member(tmp_path / "q.json", asked), member(tmp_path / "a.json", annotated)
    assert read_vqa(*files, gold)[0].answer == expected


def test_a_subset_tells_a_repeated_question_apart_by_its_answer(tmp_path):
    questions = [Question(key, "7", "Is it?", key, [key], "") for key in ("yes", "none")]
    header = "Unnamed: 0,image_id,question,answer\n"
    subset = member(tmp_path / "s.csv", header + "5,7,Is it?,none\n4,7,Is it?,yes\n")
    assert [question.id for question in select_subset(questions, subset)] == ["none", "yes"]
    with pytest.raises(LowshotError, match=r"line 2.*image 8"):
        select_subset(questions, member(tmp_path / "s.csv", header + "5,8,Is it?,no\n"))


@pytest.mark.parametrize(
    ("dataset", "train_rows", "test_rows", "classes"),
    [
        ("imdb", 25_000, 25_000, 2),
        ("sst2", 67_349, 872, 2),
        ("ag_news", 40_656, 7_600, 4),
        ("dbpedia", 21_840, 7_600, 14),
    ],
)
def test_real_texts_have_their_documented_counts(shared, dataset, train_rows, test_rows, classes):
    entry = TEXTS[dataset]
    folder = DatasetFolder(shared / "data" / entry.folder)
    train, test = (read_texts(folder, entry, split) for split in (entry.train, entry.test))
    assert (len(train), len(test)) == (train_rows, test_rows)
    assert len({label for _, label in train}) == classes


@pytest.mark.parametrize(("dataset", "pool"), [("imdb", 17_500), ("sst2", 47_144)])
def test_real_pools_are_the_papers(shared, tmp_path, dataset, pool):
    output = tmp_path / "out.parquet"
    prepare_texts(TEXTS[dataset], PAPER.samplesize.splits, shared / "data" / dataset, output)
    assert len(read_table(output, "pool")) == pool


@pytest.mark.parametrize(("dataset", "count"), [("vqa", 634), ("okvqa", 189), ("gqa", 120)])
def test_real_questions_have_their_documented_counts(shared, dataset, count):
    assert len(read_test_split(shared / "data", dataset)) == count


def test_the_authors_okvqa_subset_joins_to_its_own_answers(shared):
    subset = shared / "data" / "metavl_subsets" / "val_ok_5000.csv"
    selected = select_subset(read_test_split(shared / "data", "okvqa"), Member(subset))
    expected = [line.rpartition(",")[2] for line in subset.read_text().splitlines()[1:]]
    assert [question.answer for question in selected] == expected


def test_excerpts_of_the_official_files(shared):
    folder = DatasetFolder(shared / "cases" / "format_excerpts")
    vqa = [folder.require([name]) for name in QUESTIONS["vqa"].test_files]
    assert {len(question.answers) for question in read_vqa(*vqa, "majority")} == {10}
    first = read_gqa(folder.require(["val_balanced_questions.json"]))[0]
    assert (first.id, first.image, first.answer) == ("00101448", "2356112", "snowsuit")
    captions = folder.require(["captions_val2017.json"])
    listed = {str(image["id"]) for image in json.loads(captions.read())["images"]}
    assert read_captions(captions).keys() == listed


def test_no_garbage_is_looked_for_while_records_are_read(tmp_path):
    (tmp_path / "a.json").write_text("[1, 2]")
    assert read_records(Member(tmp_path / "a.json"), "", lambda _: gc.isenabled()) == [False] * 2
    assert gc.isenabled()
