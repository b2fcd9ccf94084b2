"""Which model to use on a task, and how many more labels to get for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from lowshot.core.files import Json
from lowshot.forecaster.answers import Forecast
from lowshot.forecaster.cautions import at_chance
from lowshot.forecaster.rivals import chances_of_best, crossing
from lowshot.labelling.advice.answer import Answer, Curve
from lowshot.labelling.advice.questions import Questions, count, likelihood, usual_sizes
from lowshot.labelling.advice.target import Target

_MOST_RIVALS, _UNLIKE = 50, 8
_RIVALS_NAMED = 5
_IN_ONE_STEP = 20  # times the labels in hand: any more is too unsure to commit to
_NEARLY_PERFECT, _TIE = 0.99, 0.4
_CLEAR = 0.75  # the chance from which a model is called the best, and not just ahead


class Standing(NamedTuple):
    best_now: float  # a chance
    best_later: float
    crossing: int | None  # with the curve that leads now


def _more(answer: Answer, size: int, exact: bool = False) -> str:
    added, asked = size - answer.now, answer.questions
    amount = f"{added:,}" if exact else f"about {count(added)}"
    said = f"{amount} more {answer.scale.counted}"
    if asked.price is None:
        return said
    cost = added * asked.price
    return f"{said}, at a cost of {asked.money(round(cost, 6)) if exact else asked.roughly(cost)}"


def _one_round(answer: Answer) -> str:
    size, stronger = min(answer.doubled, answer.bought or answer.doubled), answer.curve.stronger
    if size == answer.now:
        return f"Try {stronger}."
    return f"Get {_more(answer, size, exact=True)}, and forecast again, or try {stronger}."


def _towards_target(answer: Answer, target: Target) -> Iterator[str]:
    needed, bought, spending = target.needed, answer.bought, answer.spending
    size, goal = needed.size or 0, f"the target of {target.shown}"
    if bought is not None and size > bought:
        yield (
            f"Do not count on {goal} within the budget, which is "
            f"{likelihood(target.chance(bought))} likely to meet it and should give "
            f"{answer.scale.show(answer.fitted.score(bought))}."
        )
        yield f"An even chance takes {_more(answer, size)}."
        yield f"Raise the budget, relax the target, or try {answer.curve.stronger}."
    elif spending and answer.questions.worth and spending.stop and spending.stop < size:
        yield f"Settle for less than {goal}, whose last points cost more than you would pay."
        yield from _for_value(answer)
    elif size > _IN_ONE_STEP * answer.now:
        yield f"Do not commit to {goal} yet: an even chance takes {_more(answer, size)}."
        yield _one_round(answer)
    else:
        yield f"Get {_more(answer, size)}."
        yield f"That gives an even chance of {goal}."
        if needed.high and needed.high <= (bought or needed.high):
            yield f"To be 95% sure, plan for {_more(answer, needed.high)}."
        elif bought:
            yield f"The whole budget gives it a chance of {likelihood(target.chance(bought))}."
        else:
            yield "No number makes it 95% sure."
        yield "Label in rounds, and forecast again after each."


def _for_target(answer: Answer, target: Target) -> Iterator[str]:
    status, goal, now = target.status, f"the target of {target.shown}", answer.now
    if status == "reached":
        yield f"Stop labelling: {goal} is already reached."
    elif status == "unconfirmed":
        chance = likelihood(target.chance(now))
        yield f"Confirm {goal} before you stop: it is {chance} likely to be met."
        tests, sure = answer.test_labels, target.needed.high
        if tests and tests["help_more"] and not answer.curve.cross_validated:
            yield "More test labels will settle it sooner than more training labels."
        elif sure and sure <= (answer.bought or sure):
            yield f"To be 95% sure, get {_more(answer, sure)}."
        else:
            yield _one_round(answer)
    elif status == "ahead":
        yield from _towards_target(answer, target)
    elif status == "open":
        yield f"Do not commit to {goal} yet: its chance is {likelihood(target.ever)} at best."
        yield _one_round(answer)
    else:
        model = f" with {answer.name}" if answer.name else ""
        chance = likelihood(target.ever)
        yield f"Do not label more for {goal}{model}: its chance is {chance} at best."
        yield f"Try {answer.curve.stronger}, look for wrong labels, or relax the target."


def _for_value(answer: Answer) -> Iterator[str]:
    spending, now, counted = answer.spending, answer.now, answer.scale.counted
    if not (spending and spending.stop):
        yield f"Twice the {counted} should give {answer.interval(answer.doubled)}."
        yield "With a target or a budget, the forecast says whether that is worth it."
        return
    size = min(spending.stop, answer.bought or spending.stop)
    if size <= now:
        limit = answer.questions.money(spending.limit or 0)
        yield f"Do not label more: {limit} should not buy even one point."
        if answer.fitted.pilot.scores[-1] < _NEARLY_PERFECT:
            yield f"Try {answer.curve.stronger} instead."
        return
    gain = answer.scale.show_change(answer.fitted.gain(size - now))
    yield f"Get {_more(answer, size, exact=size == answer.bought)}."
    yield f"That should be a gain of {gain}, to {answer.interval(size)}."
    if not answer.questions.worth and size != answer.bought:
        yield "Beyond that, not even the whole budget would buy a further point."


class Decision:
    """For one curve, or for several of one task and metric."""

    def __init__(self, answers: Sequence[Answer]) -> None:
        self.answers, first = answers, answers[0]
        self.now, self.later = (
            first.now,
            first.bought or max(first.doubled, *(max(each.sizes) for each in answers)),
        )
        self.leader, self.later_leader = self._best_at(self.now), self._best_at(self.later)
        self.choice, self._chosen_for = self._favourite()

    def _best_at(self, size: int, among: Sequence[Answer] = ()) -> Answer:
        return max(among or self.answers, key=lambda a: a.scale.direction * a.fitted.score(size))

    @cached_property
    def standings(self) -> dict[Answer, Standing]:
        if len(self.answers) < 2:
            return {}
        fits: list[Forecast] = [each.fitted for each in self.answers]
        chances = [chances_of_best(fits, size).tolist() for size in (self.now, self.later)]
        return {
            answer: Standing(now, later, crossing(self.leader.fitted, answer.fitted, self.now))
            for answer, now, later in zip(self.answers, *chances, strict=True)
        }

    def _favourite(self) -> tuple[Answer, int]:
        """The model that meets the target soonest, if the budget allows one to, and that size."""
        sizes = {each: each.target and each.target.needed.size for each in self.answers}
        able = {a: max(n, self.now) for a, n in sizes.items() if n and n <= (a.bought or n)}
        if not able:
            return self.later_leader, self.later
        soonest = min(able.values())
        first = [each for each in able if able[each] == soonest]
        sure = [each for each in first if each.target and each.target.status == "reached"]
        return self._best_at(soonest, sure or first), soonest

    def _ahead(self, answer: Answer, size: int) -> float:
        """Its chance of being ahead of the leader."""
        return float(chances_of_best([answer.fitted, self.leader.fitted], size)[0])

    def comparison(self) -> Iterator[str]:
        if not (standings := self.standings):
            return
        leader, counted = self.leader, self.leader.scale.counted
        for when, best, size, chance in (
            ("Now", leader, self.now, standings[leader].best_now),
            (
                "With the budget" if leader.bought else "Later",
                self.later_leader,
                self.later,
                standings[self.later_leader].best_later,
            ),
        ):
            lead = "is best" if chance >= _CLEAR else "leads, though not clearly"
            yield (
                f"{when}, at {size:,} {counted}, {best.name} {lead}: "
                f"{best.scale.show(best.fitted.score(size))}, and {likelihood(chance)} likely "
                "to be the best."
            )
        others = [each for each in self.answers if each is not leader]
        for other in sorted(others, key=lambda a: -standings[a].best_later)[:_RIVALS_NAMED]:
            if (met := standings[other].crossing) is None:
                event = f"is not forecast to cross {leader.name}"
            else:
                verb = "may overtake" if met > self.now else "fell behind"
                event = f"{verb} {leader.name} at about {count(met)} {counted}"
            ahead = likelihood(self._ahead(other, self.later))
            yield f"{other.name} {event}. It is {ahead} likely to be ahead at {self.later:,}."

    def _on_choice(self) -> str:
        choice, leader = self.choice.name, self.leader.name
        if self.choice is self.leader or self._chosen_for == self.now:
            others = [each for each in self.answers if each is not self.choice]
            second = self._best_at(self.now, others)
            ties = chances_of_best([second.fitted, self.choice.fitted], self.now)[0] > _TIE
            return f"Use {choice}{f', though {second.name} is about as good' if ties else ''}."
        # Only about half of all forecast crossings come true.
        if self._ahead(self.choice, self._chosen_for) >= _CLEAR:
            return f"Plan on {choice}, though {leader} is ahead for now."
        return f"Use {leader} for now, and keep measuring {choice}, which may overtake it."

    @cached_property
    def recommendation(self) -> list[str]:
        """Sentences, of which the first says what to do."""
        answer = self.choice
        fitted, target = answer.fitted, answer.target
        if (
            target
            and fitted.chance is not None
            and fitted.scale.to_shares(target.score) <= fitted.chance
        ):
            guessing = fitted.scale.show_share(fitted.chance)
            said = [
                f"Choose another target: guessing already scores {guessing}.",
                "If the rare classes matter, use the metric macro_f1.",
            ]
        elif at_chance(fitted.pilot, fitted.chance):
            said = [
                "Measure larger sizes before you decide: the model has learnt nothing yet.",
                f"Check the labels too, or try {answer.curve.stronger}.",
            ]
        else:
            said = [*(_for_target(answer, target) if target else _for_value(answer))]
            tests = answer.test_labels if not answer.curve.cross_validated else None
            if tests and tests["help_more"] and said[0].startswith("Get"):
                said.append("Enlarge the test set first, which helps more than training labels.")
            if self.standings:
                said[0] = f"{self._on_choice()} {said[0]}"
                said += [f"These figures are for {answer.name}."] * (answer is not self.leader)
        if answer.warnings:
            said.append(f"Mind the warning{'s' * (len(answer.warnings) > 1)} on this forecast.")
        return said

    def as_json(self, answer: Answer) -> Json:
        comparison = None
        if standing := self.standings.get(answer):
            comparison = {
                "best_now": self.leader.curve.name,
                "best_later": self.later_leader.curve.name,
                "later": self.later,
                "chance_best_now": standing.best_now,
                "chance_best_later": standing.best_later,
                "crossing": standing.crossing,
                "recommended": answer is self.choice,
            }
        advice = {"comparison": comparison, "recommendation": " ".join(self.recommendation)}
        return answer.as_json() | advice


def rivals_among(curves: Sequence[Curve]) -> list[list[Curve]]:
    """Those of one task and metric. Too many to choose from are no rivals, and nor are pilots so
    unlike in size that they are likely of other data."""
    groups = defaultdict(list)
    for curve in curves:
        groups[curve.task, curve.fitted.scale.metric].append(curve)
    found = []
    for group in groups.values():
        sizes = [curve.fitted.in_hand for curve in group]
        are_rivals = len(group) <= _MOST_RIVALS and max(sizes) <= _UNLIKE * min(sizes)
        found += [group] if are_rivals else [[curve] for curve in group]
    return found


def decide(rivals: Sequence[Curve], questions: Questions) -> Decision:
    """Rivals learn from the same labels, so all have as many in hand as the largest pilot."""
    in_hand, answers = max(curve.fitted.in_hand for curve in rivals), []
    for curve in rivals:
        sizes = questions.at or usual_sizes(curve.fitted.in_hand)
        curve.fitted.in_hand = in_hand
        answers.append(Answer(curve, replace(questions, at=sizes)))
    return Decision(answers)
