"""What a header's words say about its column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from lowshot.core.metrics import Metric, lower_words, metric_in
from lowshot.data.tables.numbers import as_count


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


TRAINING = _set("train training tr trn insample resubstitution")
HELD_OUT = _set("val valid validation dev test testing eval evaluation cv holdout heldout held oob")
HELD_OUT |= _set("resampling")
_USUAL = _set("score scores accuracy accuracies acc f1 fscore")
_SHARES = _set("auc auroc auprc precision recall kappa map em match mcc r2 iou miou dice top1 top5")
_SHARES |= _set("performance sensitivity specificity ndcg mrr rouge roc")
_SHARES |= _set("rougel bleu sacrebleu spbleu chrf meteor matthews pearson spearman")
_OTHER_SCALES = _set("loss losses logloss error errors err wer cer perplexity ppl nll entropy bpc")
_OTHER_SCALES |= _set("bpb rmse mse mae mape brier deviance misclassification fid ter likelihood")
SPREAD = _set("std stds stdev stddev sd se sem stderr var variance deviation")
_BOUNDS = _set("ci ci95 lo hi low high lower upper min max q1 q3 iqr")
_UNITS = _set("percent pct percentage")
_PLAIN = _set("mean means avg average cross out set data in of on metrics summary result results")
_VARIANTS = _set("macro micro weighted balanced top 1 5 best final last exact rate")
_CURVES = _set("curve dataset task model method classifier learner algorithm metric measure")
_CURVES |= _set("estimator strategy")
_SEEDS = _set("seed seeds fold split run rep repeat repetition replicate trial resample")
_IDS = _set("id uuid index idx unnamed row")
_PROGRESS = _set("epoch step checkpoint")
NOTES = _set("note notes comment comments remark remarks description")
_NEVER_SET = _set("time times runtime seconds sec secs s minutes hours duration elapsed date")
_NEVER_SET |= _set("timestamp created stopped best support")
_MEASURED = _NEVER_SET | _set("cost memory speed")

_COUNTED = "sizes?|samples?|examples?|labels?|labell?ed|instances|k?shots?|rows|records|obs|anchor"
_COUNTED += "|observations|images|documents|docs|texts|sentences|points|annotations|count|num|n"
_COUNTED += "|tokens|pairs|utterances"
_AROUND = "train|training|set|data|dataset|subset|number|of|no|nb|total|abs|used|perclass"
_AROUND += "|seen|pretraining"
_SIZE = re.compile(f"({_AROUND})*({_COUNTED})({_AROUND}|{_COUNTED})*")
_SIZE_AS_HEADER = re.compile(
    r"(?:[a-z]+[ _=@:-]*)?(\d[\d,. ]*?k?)(?:[ _-]*[a-z(%][\w ()%-]*)?", re.I
)
# Where trackers keep a run's settings, as in MLflow's `params.train_size`.
_SECTION = re.compile(
    r"^(params?|parameters|hparams|hyperparameters|config|cfg|args)[./:].*?(?=[^./]+$)"
)
_MULTIPLE = re.compile(
    r"(?:[ _(\[]+(?:in )?(thousands|millions|billions|trillions)"
    r"|[(\[]([kmbt])|(?<=tokens)[ _]([kmbt]))[)\]]?$",
    re.I,
)
_NUMBER = re.compile(r"(?<!f)(?<!top)\d+")
_CONFIDENCE = re.compile(r"\d\d ?% ?(ci|conf)", re.I)


@dataclass(frozen=True)
class Header:
    name: str
    words: frozenset[str]
    key: str  # its words in order, joined

    def says(self, words: frozenset[str]) -> bool:
        return not self.words.isdisjoint(words)

    @property
    def is_size(self) -> bool:
        """Every word must fit, so `batch_size` and `test_size` do not."""
        key = header(_MULTIPLE.sub("", self.name.strip())).key if self.multiple else self.key
        return len(key) < 40 and not self.in_percent and bool(_SIZE.fullmatch(key))

    @property
    def multiple(self) -> str:
        """The letter that a size's cells leave to the header, as in `tokens (B)`."""
        found = _MULTIPLE.search(self.name.strip()[-40:])
        if not found or "shot" in self.key:
            return ""
        unit = found[found.lastindex or 0].upper()
        return "K" if unit == "THOUSANDS" else unit[0]

    @property
    def counts(self) -> str:
        """What a column of sizes counts."""
        if "tokens" in self.key:
            return "tokens"
        return self.key if not self.is_size and self.key.endswith("s") else "labels"

    @property
    def is_test_size(self) -> bool:
        rest = self.words - HELD_OUT - _set("set of total")
        return (
            self.says(HELD_OUT) and bool(rest) and rest <= _set("n num size examples samples rows")
        )

    @property
    def size_named(self) -> int | None:
        """Of a header such as `50`, `n=50` or `50_avg`."""
        found = _SIZE_AS_HEADER.fullmatch(self.name.strip())
        if not found or self.says(_SEEDS | _PROGRESS | _IDS | {"top", "f1", "top1", "top5", "r2"}):
            return None
        return 0 if found[1] == "0" else as_count(found[1])

    @property
    def in_percent(self) -> bool:
        return "%" in _CONFIDENCE.sub("", self.name) or self.says(_UNITS)

    @property
    def is_spread(self) -> bool:
        return self.says(SPREAD | _BOUNDS) or {"standard", "error"} <= self.words

    @property
    def is_metric(self) -> bool:
        return self.says(_USUAL | _SHARES | _OTHER_SCALES)

    @property
    def is_usual_metric(self) -> bool:
        return self.says(_USUAL) and not self.is_other_scale and not self.says(_SHARES)

    @property
    def is_other_scale(self) -> bool:
        """Of a loss or an error."""
        return self.says(_OTHER_SCALES)

    @property
    def named_metric(self) -> Metric | None:
        """None for `score`, which could be anything."""
        return metric_in(self.name)

    @property
    def is_training(self) -> bool:
        return self.says(TRAINING) and not self.says(HELD_OUT)

    @property
    def metric(self) -> frozenset[str]:
        """The same for `acc` and `val_accuracy`."""
        found = self.words & (_USUAL | _SHARES | _OTHER_SCALES | _VARIANTS)
        return frozenset("acc" if w.startswith("acc") else w for w in found) - {"score", "scores"}

    @property
    def subject(self) -> frozenset[str]:
        """The words that say whose score it is, as `svm` in `svm_test_accuracy`."""
        known = _USUAL | _SHARES | _OTHER_SCALES | _VARIANTS | TRAINING | HELD_OUT | _UNITS
        numbers = set() if "top" in self.words else self.words & {"1", "5"}
        return self.words - known - _PLAIN | numbers

    @property
    def measures(self) -> str:
        """What it says beside a model's name: all of `acc@5`, and `acc` of `model5_acc`."""
        if all(word.isdigit() for word in self.subject):
            return self.name.strip()
        return " ".join(sorted(word for word in self.metric if not word.isdigit()))

    @property
    def is_one_seed(self) -> bool:
        """Of a column of scores, such as `seed_1` or `split0_test_score`."""
        own = {word for word in self.subject if not word.isdigit()}
        # Not `rouge2`, `acc@5` or a class's `f1_0`.
        plain = "@" not in self.name and not self.says(_SHARES | {"f1"})
        return own <= _SEEDS and bool((own or plain) and _NUMBER.search(self.key))

    @property
    def names_curves(self) -> bool:
        return self.says(_CURVES)

    @property
    def names_tasks(self) -> bool:
        """Curves that differ in this are no rivals."""
        return self.says(_set("dataset data task benchmark corpus language lang split"))

    @property
    def is_curve(self) -> bool:
        return self.key in _CURVES

    def names_metric(self, cell: str) -> bool:
        """Whether a cell of this column says which metric its row holds."""
        value = header(cell)
        if self.key in ("metric", "measure", "scoring"):
            return value.is_metric
        return (
            self.key in ("curve", "variable", "name", "tag")
            and value.is_metric
            and not value.subject
        )

    @property
    def is_seed(self) -> bool:
        return "seed" in self.words or self.key in ("seeds", "randomstate")

    @property
    def is_repeat(self) -> bool:
        """A seed by another name, unless its cells say more."""
        return bool(self.words) and self.words <= _SEEDS | _IDS | {"no", "number", "cv"}

    @property
    def is_index(self) -> bool:
        return all(word in _IDS or word.isdigit() for word in self.words)

    @property
    def is_progress(self) -> bool:
        return self.says(_PROGRESS) and self.words <= _PROGRESS | TRAINING | {"global", "trainer"}

    @property
    def is_measured(self) -> bool:
        """An outcome of a run, or a remark on it, and so nothing that was set."""
        is_limit = self.key.startswith(("max", "min")) and len(self.subject) > 1  # `max_depth`
        outcome = (
            self.is_metric or (self.is_spread and not is_limit) or self.says(_MEASURED | NOTES)
        )
        return outcome and not self.names_curves and not self.says(_set("function fn type"))

    @property
    def may_be_set(self) -> bool:
        """Though its words are an outcome's: a `loss` or a `precision` can be chosen too."""
        return self.is_measured and not self.says(_NEVER_SET)


def are_seeds(heads: Sequence[Header]) -> bool:
    """Of columns of scores: `acc1`, `acc2` and `acc3` are, but `acc1` and `acc5` are top-k."""
    numbers = {number for each in heads for number in _NUMBER.findall(each.key)}
    is_top_k = numbers in ({"1", "5"}, {"1", "3", "5"}, {"1", "5", "10"})
    return all(each.is_one_seed and (each.says(_SEEDS) or not is_top_k) for each in heads)


@cache
def header(name: str) -> Header:
    spaced = _SECTION.sub("", lower_words(name.replace("chrF", "chrf")))
    words = re.findall(r"\b(?:f1|r2|top[15]|q[13]|ci95)\b|[^\W\d]+|\d+", spaced.replace("_", " "))
    return Header(name, frozenset(words), "".join(words))
