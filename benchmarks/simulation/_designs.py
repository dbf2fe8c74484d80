"""Ways of sampling a population other than as independent rows of equal weight."""

import numpy as np


def one_in_ten(population, rng, positives):
    rows = population.sample(rng, positives, keep=0.1)
    return rows | {"weight": np.where(rows["label"], 1, 10)}


def unrelated_weights(population, rng, positives):
    rows = population.sample(rng, positives)
    return rows | {"weight": rng.lognormal(0, 1, len(rows["label"]))}


def by_score(population, rng, positives):
    """Low scores of both classes are seldom labelled, so the misses weigh most."""
    rows = population.sample(rng, 2 * positives)
    chance = np.clip((rows["score"] / 4) ** 2 * (rows["score"] > 0), 0.1, 1)
    kept = rng.random(len(chance)) < chance
    return {name: column[kept] for name, column in (rows | {"weight": 1 / chance}).items()}


def repeated_entities(population, rng, positives):
    """Each entity has one to several rows, which mostly repeat its score.

    The other rows draw theirs from the population: drawing from the sample would tie entities to each other.
    """
    first = population.sample(rng, positives)
    entity = np.repeat(np.arange(len(first["label"])), rng.geometric(0.4, len(first["label"])))
    label, score = first["label"][entity], first["score"][entity]
    for side in (True, False):
        fresh = np.flatnonzero((label == side) & (rng.random(len(label)) < 0.2))
        score[fresh] = population.scores_at(side, rng.random(len(fresh)))
    return {"label": label, "score": score, "entity": entity}


DESIGNS = {
    "negatives kept 1 in 10": one_in_ten,
    "lognormal weights": unrelated_weights,
    "sampled by score": by_score,
    "several rows per entity": repeated_entities,
}
