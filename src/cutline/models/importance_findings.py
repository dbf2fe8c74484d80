"""What could mislead the reader of importances."""

from cutline.schema.importance import FeatureImportance, Importance
from cutline.schema.result import Finding

MANY_VALUES = 20
PERFECT = 0.9995
VERY_GOOD = 0.9
FEWEST_ROWS = 100  # on fewer, a perfect result may be luck


def importance_findings(found: Importance, quality: float, fitted_rows: int | None) -> list[Finding]:
    """`quality` is the ROC-AUC or, with several classes, the accuracy."""
    findings = []
    same_size = fitted_rows == found.rows and quality >= VERY_GOOD
    if same_size or (quality >= PERFECT and found.rows >= FEWEST_ROWS):
        evidence = {"rows": found.rows, "quality": quality}
        findings.append(
            Finding("training_rows", "warning", evidence, "same_size" if same_size else "perfect")
        )
    if flattered := _flattered(found):
        praise = {
            "columns": [column for feature in flattered for column in feature.columns],
            "share": sum(feature.built_in for feature in flattered),
            "distinct": min(feature.distinct for feature in flattered),
        }
        findings.append(Finding("cardinality_bias", "warning", praise))
    return findings + [Finding("correlated_columns", "info", {"columns": set_}) for set_ in found.correlated]


def _flattered(found: Importance) -> list[FeatureImportance]:
    """Many-valued columns with a fair share of built-in importance, which shuffling rules out by far."""
    features = list(found.features.values())
    total = sum(feature.value for feature in features if feature.value > 0)
    # A column with a twin looks idle when shuffled alone, even if it is not.
    twinned = {column for columns in found.correlated for column in columns}
    return [
        feature
        for feature in sorted(features, key=lambda feature: -feature.built_in)
        if feature.built_in >= max(0.5 / len(features), 0.03)
        and feature.distinct >= MANY_VALUES
        and (feature.low <= 0 or feature.value < feature.built_in * total / 10)
        and feature.high < feature.built_in * total / 2
        and twinned.isdisjoint(feature.columns)
    ]
