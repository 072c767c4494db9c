"""Makes a reference's `Suite`."""

from sqldojo.judging.hidden.choosing import choose
from sqldojo.judging.hidden.study import Study
from sqldojo.judging.hidden.suite import HiddenDatabase, Suite
from sqldojo.judging.results.expected import Expected
from sqldojo.sandbox.limits import Cost


def generate(study: Study, visible: Expected, cost: Cost) -> Suite:
    """`visible` and `cost` are the reference's result on the visible database, and what that took."""
    trials = study.trials
    if trials is None or not trials.builder.tables:
        return Suite(study.reference, visible, cost, [], [], None)
    chosen, strength = choose(trials, visible)
    workshop, databases = trials.builder.workshop, []
    for trial in chosen:
        with workshop.holding(trial.contents):
            trials.builder.fill_the_rest(trial.number, workshop.tables)
            databases.append(HiddenDatabase(workshop.image(), trial.expected, trial.row_count, trial.steps))
    return Suite(study.reference, visible, cost, workshop.empty, databases, strength)
