"""Registering each task's winner, and deciding whether it becomes the champion."""

from nodebench.digests import digest
from nodebench.errors import NodebenchError
from nodebench.methods import registry
from nodebench.pipeline import assembly
from nodebench.pipeline.state import StudyState
from nodebench.serving import packaging
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.selection import select
from nodebench.study.judge.verdict import Verdict, leading, not_worse
from nodebench.study.plan import attachments
from nodebench.study.plan.trial import EntryPlan, Trial
from nodebench.study.run.groups import run_entries
from nodebench.study.run.supervisor import Supervisor
from nodebench.tracking import models


def publish(state: StudyState) -> list[str]:
    """Says what happened to each task's model."""
    if state.suite.paper:
        return ["Nothing is published from this suite, since it selects on the reported data."]
    verdicts = leading(state.verdicts)
    return [_publish(state, verdict, verdict.winner) for verdict in verdicts if verdict.winner]


def _publish(state: StudyState, verdict: Verdict, winner: EntryResult) -> str:
    place = (verdict.task, verdict.protocol_name, winner.label)
    entry = next(one for one in state.entries if (one.task, one.protocol_name, one.label) == place)
    trial = entry.trials[0].model_copy(update={"params": winner.params, "steps": None})
    name = models.model_name(state.request.dataset, verdict.task)
    key = digest(trial.fit_key(state.dataset.graph), state.request.digest, verdict.task)
    challenger = models.find(name, key) or packaging.register(
        state.trial_log.experiment, name, trial, state.dataset, key=key, dataset_digest=state.request.digest
    )
    champion = models.champion(name)
    if champion and (champion.reference, champion.params) != (trial.reference, trial.params):
        holder = _defend(state, entry, champion)
        if holder and not not_worse(winner, holder):
            return (
                f"{name} version {challenger.version} ({winner.label}) is registered, but the champion stays "
                f"version {champion.version}: {holder.method} does better here ({holder.score.value:.3f} against "
                f"{winner.score.value:.3f})."
            )
    models.crown(name, challenger)
    return f"models:/{name}@champion is version {challenger.version} ({winner.label})."


def _defend(state: StudyState, rival: EntryPlan, champion: models.Published) -> EntryResult | None:
    """The champion's method and settings, on the challenger's dataset version and splits."""
    try:
        method = registry.configure(attachments.find(champion.reference, rival.task), champion.params)
    except NodebenchError:  # its package is gone, so there is nothing to compare with
        return None
    first = state.request.options.seed
    trials = {}
    for theirs in rival.trials:
        seed = theirs.seed if theirs.stochastic else first + (theirs.protocol.split_number or 0)
        ours = Trial.of(champion.reference, method, theirs.protocol, state.dataset, seed)
        trials[ours.key] = ours
    entry = rival.model_copy(update={"label": "champion", "trials": list(trials.values())})
    with Supervisor() as supervisor:
        run_entries([entry], state.trial_log, supervisor)
    (contest,) = assembly.contests([entry], state.trial_log, state.suite)
    return select(contest)[0]
