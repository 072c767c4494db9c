"""Makes a reference's `Suite`."""

from sqldojo.judging.hidden.choosing import choose
from sqldojo.judging.hidden.study import Study
from sqldojo.judging.hidden.suite import HiddenDatabase, Suite
from sqldojo.judging.hidden.trials import Trial
from sqldojo.judging.results.expected import Expected
from sqldojo.sandbox.limits import Cost

_TRIES_TO_COMPLETE = 3
# After this many databases and none completed, some table that the reference does not read cannot be filled
# at all. It is then left empty, which spoils far fewer grades than having no hidden database would.
_MAX_REFUSALS = 8


def generate(study: Study, visible: Expected, cost: Cost) -> Suite:
    """`visible` and `cost` are the reference's result on the visible database, and what that took."""
    suite = _generate(study, visible, cost, with_repeats=False)
    if not suite.tells_from_constant and any(size.held for size in study.sizes):
        # `HAVING count(*) > 1` on a column that stays distinct would match nothing, on any database.
        second = _generate(study, visible, cost, with_repeats=True)
        return second if second.tells_from_constant else suite
    return suite


def _generate(study: Study, visible: Expected, cost: Cost, *, with_repeats: bool) -> Suite:
    trials = study.trials(with_repeats=with_repeats)
    if trials is None or not trials.builder.tables:
        return Suite(study.reference, visible, cost, [], [], None, with_repeats)
    builder, workshop = trials.builder, trials.builder.workshop
    databases: list[HiddenDatabase] = []
    refusals = 0

    def keep(trial: Trial) -> bool:
        nonlocal refusals
        for attempt in range(_TRIES_TO_COMPLETE):
            with workshop.holding(trial.contents):
                seed = trial.number * _TRIES_TO_COMPLETE + attempt
                if builder.fill_the_rest(seed, workshop.tables) or refusals >= _MAX_REFUSALS:
                    databases.append(
                        HiddenDatabase(workshop.image(), trial.expected, trial.row_count, trial.steps)
                    )
                    return True
        refusals += not databases
        return False

    strength = choose(trials, visible, keep)
    return Suite(study.reference, visible, cost, workshop.empty, databases, strength, with_repeats)
