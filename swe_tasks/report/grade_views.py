"""A report's grades, in the shape that the templates show."""

from collections import defaultdict
from typing import NamedTuple

from swe_tasks.pipeline.result_file import GradedTask, GradeRow
from swe_tasks.task.evidence import Fidelity
from swe_tasks.task.folder import SOLUTION
from swe_tasks.verdict.comparisons import Comparison, compare_models
from swe_tasks.verdict.scores import Rate, Score, counted_attempts, rate_of, score

from .result_files import ResultSet
from .views import tone

_SPLITS = ("build", "fidelity", "instruction")


class SplitRow(NamedTuple):
    """The models' rates on the tasks that have one value, such as the build `graft`."""

    split: str
    value: str
    rates: dict[str, Rate]  # by model


def with_instructions_apart(report: ResultSet) -> ResultSet:
    """The report, in which a model that has had one task with both instructions counts as two."""
    kinds: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for grade in report.results:
        kinds[grade.model, grade.id].add(grade.instruction or "full")
    twofold = {model for (model, _), found in kinds.items() if len(found) > 1}
    results = []
    for grade in report.results:
        if grade.model in twofold:
            name = f"{grade.model} ({grade.instruction or 'full'})"
            results.append(grade.model_copy(update={"model": name}))
        else:
            results.append(grade)
    unanswered = {}
    for model, ids in report.unanswered.items():
        names = [f"{model} (full)", f"{model} (brief)"] if model in twofold else [model]
        unanswered.update(dict.fromkeys(names, ids))
    return report.model_copy(update={"results": results, "unanswered": unanswered})


def graded_tasks(report: ResultSet) -> defaultdict[str, GradedTask]:
    """What is known of each task. The files of 0.1.0 have only a fidelity."""
    tasks: defaultdict[str, GradedTask] = defaultdict(GradedTask)
    for grade in report.results:
        tasks[grade.id] = GradedTask(fidelity=grade.fidelity)
    for task in report.tasks:
        solution = task.patches.get(SOLUTION, "")
        tasks[task.id] = GradedTask(
            title=task.title, build=task.build, fidelity=task.fidelity, solution=solution
        )
    for graded in report.sets.values():
        tasks.update(graded)
    return tasks


def changed_tasks(report: ResultSet) -> list[str]:
    """The tasks that were graded in more than one version."""
    digests: defaultdict[str, set[str]] = defaultdict(set)
    for graded in report.sets.values():
        for id, task in graded.items():
            digests[id].add(task.digest)
    return sorted(id for id, found in digests.items() if len(found) > 1)


def models_by_version(report: ResultSet) -> dict[str, list[str]]:
    """The models that were graded on each version of the set."""
    models: defaultdict[str, set[str]] = defaultdict(set)
    for grade in report.results:
        if grade.set_version:
            models[grade.set_version].add(grade.model)
    return {version: sorted(names) for version, names in models.items()}


def scores(report: ResultSet) -> list[Score]:
    """Each model's score on the tasks that it was given, by the rule of `grade`, the best first."""
    found = (score(model, report.results, tasks) for model, tasks in _given(report).items())
    return sorted(found, key=lambda found: (-(found.rate or 0), found.model))


def comparisons(report: ResultSet) -> list[Comparison]:
    """Pairs of models, on the tasks that both have had in the same version."""
    changed = changed_tasks(report)
    tasks = {model: given.keys() - changed for model, given in _given(report).items()}
    return compare_models(report.results, tasks)


def splits(report: ResultSet) -> list[SplitRow]:
    """The rates by build, by fidelity and by instruction, as far as those are known."""
    tasks = graded_tasks(report)
    instructions = {(grade.model, grade.id): grade.instruction for grade in report.results}
    rows: dict[tuple[str, str], dict[str, Rate]] = {}
    for model, given in _given(report).items():
        groups: defaultdict[tuple[str, str], list[list[bool]]] = defaultdict(list)
        for id, attempts in counted_attempts(model, report.results, given).items():
            values = (tasks[id].build, given[id], instructions.get((model, id), ""))
            for split, value in zip(_SPLITS, values, strict=True):
                if value:
                    groups[split, value].append(attempts)
        for key, group in groups.items():
            rows.setdefault(key, {})[model] = rate_of(group)
    return [SplitRow(*key, rows[key]) for key in sorted(rows)]


def _given(report: ResultSet) -> dict[str, dict[str, Fidelity]]:
    """The tasks that each model was given, whether or not it has answered them."""
    tasks = graded_tasks(report)
    given: dict[str, dict[str, Fidelity]] = {}
    for model, ids in report.unanswered.items():
        given[model] = {id: tasks[id].fidelity for id in ids}
    for grade in report.results:
        given.setdefault(grade.model, {})[grade.id] = grade.fidelity
    return given


def remarks(model_score: Score) -> list[str]:
    """What stands under a score: pass@k, and the number of each kind of miss."""
    misses = dict(model_score.statuses)
    misses.pop("resolved", None)
    misses["not-exercised"] = model_score.not_exercised
    misses["without a prediction"] = len(model_score.missing)
    passes = [f"pass@{k} {rate:.1%}" for k, rate in model_score.pass_at.items()]
    return passes + [f"{number} {word}" for word, number in misses.items() if number]


def grades_by_task(report: ResultSet) -> dict[str, dict[str, list[GradeRow]]]:
    """Each model's attempts at each task."""
    table: dict[str, dict[str, list[GradeRow]]] = {}
    for ids in report.unanswered.values():
        for task_id in ids:
            table[task_id] = {}
    for grade in report.results:
        table.setdefault(grade.id, {}).setdefault(grade.model, []).append(grade)
    return dict(sorted(table.items()))


def standing(attempts: list[GradeRow]) -> str:
    """How a model did on one task, in a few words."""
    statuses = [grade.status for grade in attempts]
    counted = len(statuses) - statuses.count("error")
    if len(statuses) > 1 and counted:
        return f"{statuses.count('resolved')} of {counted} resolved"
    return statuses[0] if statuses else "no prediction"


def is_alike(attempts: dict[str, list[GradeRow]], models: list[Score]) -> bool:
    """Whether all models did the same on one task."""
    return len({standing(attempts.get(found.model, [])) for found in models}) == 1


def standing_tone(attempts: list[GradeRow]) -> str:
    """The colour of a `standing`."""
    tones = {tone(grade.status) for grade in attempts if grade.status != "error"}
    if "good" in tones and len(tones) > 1:
        return "warn"
    return min(tones, default="bad" if attempts else "plain")
