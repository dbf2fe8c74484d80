"""Tests of binary models on the metrics that are `Linearised`, such as the Brier score."""

from collections.abc import Mapping, Sequence

from cutline.evaluate.compare.run import compare_evidence
from cutline.io.dataset import Dataset
from cutline.stats.paired import PairedTest, Unpaired
from cutline.stats.rows import Cases
from cutline.tasks.measurement import Linearised
from cutline.tasks.operating import Decision


def linearised_tests(
    dataset: Dataset[Cases], decisions: Mapping[str, Decision], names: Sequence[str]
) -> dict[tuple[str, str], PairedTest]:
    """By challenger and metric. The incumbent is first.

    Two models' distances from an ideal, such as their ECEs, are overstated by unlike amounts, which a paired
    test would take for a difference. So those are compared by their own limits.
    """
    incumbent, *challengers = decisions
    task, evidence = decisions[incumbent].task, {model: one.evidence for model, one in decisions.items()}
    tests, smooth = {}, []
    for name in names:
        own = {model: task.measure(one, task.quantity(name)) for model, one in evidence.items()}
        if all(isinstance(one, Linearised) and one.statistic.is_smooth for one in own.values()):
            smooth.append(name)
            continue
        old = own[incumbent]
        for model in challengers:
            distribution = Unpaired(own[model].distribution, old.distribution)
            tests[model, name] = PairedTest(own[model].value - old.value, distribution)
    if smooth:
        tests |= compare_evidence(task, dataset, evidence, smooth, smooth[0]).tests
    return tests
