"""The files of a run folder."""

MODEL, TREES = "model.json", "xgboost.json"
REPORT, PAGE = "report.json", "report.html"
RUN_FILES = (MODEL, TREES, REPORT, PAGE, "validation.csv", "test.csv")
