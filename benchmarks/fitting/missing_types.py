"""Which of the search's programmes is the likeliest type, and how likely it is one."""

from dataclasses import dataclass

import numpy as np
from dropped_types import Case
from scipy.special import expit
from truth_sets import on_each_core

from fitting.common import Array, Constants, Printer, fit_chance, fit_choice, weigh_studies

MOST_PROGRAMMES = 6
# Of the searches with a whole reference, these shares may add a type, and may doubt the reference.
FALSE_TYPES, FALSE_DOUBTS = 0.025, 0.2


@dataclass
class Search:
    case: Case
    signs: Array  # programmes × signs
    matches: Array  # each one's correlation with the dropped type; -1 past the last programme

    @property
    def right(self) -> Array:
        return np.asarray(self.matches > max(0.3, self.matches.max() - 0.1))

    @property
    def wrong(self) -> Array:
        return np.asarray((self.matches < min(0.2, self.matches.max() - 0.3)) | (not self.case.dropped))

    def best(self, merit: Array) -> int:
        return int(np.argmax(np.where(self.matches > -1, self.signs @ merit, -np.inf)))


def search(printer: Printer, case: Case) -> list[Search]:
    searches = []
    for attempt in printer("programmes", case.reference, case.spots)["attempts"]:
        found = attempt["programmes"]
        signs, matches = np.zeros((MOST_PROGRAMMES, len(found[0]["signs"]))), np.full(MOST_PROGRAMMES, -1.0)
        for n, programme in enumerate(found):
            shares = np.array(programme["shares"])[attempt["clusters"]]
            signs[n] = programme["signs"]
            matches[n] = 0 if case.where is None else np.corrcoef(shares, case.where)[0, 1]
        searches.append(Search(case, signs, matches))
    return searches


def importance(case: Case) -> float:
    """A false type does more harm than a small one that is missed, and real slides are what counts."""
    return (2 if not case.dropped else 1 if case.is_large else 0.3) * (1 if case.has_truth else 2)


def fit(searches: list[Search]) -> tuple[Array, Array]:
    weights = weigh_studies([one.case.study for one in searches]) * [importance(one.case) for one in searches]
    signs, right, wrong, matches = (
        np.array([getattr(one, part) for one in searches]) for part in ("signs", "right", "wrong", "matches")
    )
    found = right.any(axis=1)
    merit = fit_choice(signs[found], right[found], weights[found], 0.25, matches[found] > -1)
    best = np.arange(len(searches)), [one.best(merit) for one in searches]
    clear = right[best] | wrong[best]
    return merit, fit_chance(signs[best][clear], right[best][clear], weights[clear], 0.06)


def judge(searches: list[Search], merit: Array, chance: Array) -> Array:
    """A row for each: its best programme's chance, and its match."""
    return np.array([(expit(one.signs[n] @ chance), one.matches[n]) for one in searches for n in [one.best(merit)]])


def report(title: str, searches: list[Search], judged: Array, sure: float, possible: float) -> None:
    whole = judged[[not one.case.dropped for one in searches], 0]
    chances, matches = judged[[one.case.is_large for one in searches]].T
    print(
        f"missing types, {title}: of {len(chances)} searches for a large one, {np.mean(matches > 0.6):.2f} find it, "
        f"{np.mean((matches > 0.6) & (chances >= sure)):.2f} surely, and {np.mean(chances >= possible):.2f} doubt; "
        f"of {len(whole)} with whole references, {np.mean(whole >= sure):.3f} add one, "
        f"and {np.mean(whole >= possible):.2f} doubt"
    )


def refit(printer: Printer, cases: list[Case], unseen: list[Case]) -> Constants:
    def search_all(some: list[Case]) -> list[Search]:
        return [one for found in on_each_core(lambda case: search(printer, case), some) for one in found]

    searches = search_all(cases)
    held_out = np.zeros((len(searches), 2))
    for study in {case.study for case in cases}:
        others = [one for one in searches if one.case.study != study]
        own = np.array([one.case.study == study for one in searches])
        held_out[own] = judge(searches, *fit(others))[own]
    whole = held_out[[not one.case.dropped for one in searches], 0]
    sure, possible = np.quantile(whole, [1 - FALSE_TYPES, 1 - FALSE_DOUBTS])
    report("each study left out", searches, held_out, sure, possible)
    merit, chance = fit(searches)
    if others := search_all(unseen):
        report("the unseen sets", others, judge(others, merit, chance), sure, possible)
    return {
        "missing_type_merit": merit,
        "missing_type_chance": chance,
        "sure_missing_type": sure,
        "possible_missing_type": possible,
    }
