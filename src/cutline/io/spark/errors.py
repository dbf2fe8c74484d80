"""Spark's complaints about data, without the pages of Java that come with them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException

from cutline.errors import InputError

_NO_MODULE = re.compile(r"No module named '(cutline|polars|numpy|scipy|pyarrow|pandas)\b")
_BAD_DATA = re.compile(
    r"\[(?:FAILED_READ_FILE|MALFORMED_|CANNOT_(?:READ|MERGE)|DATA_SOURCE_NOT|CAST_INVALID|CONFLICTING_|INVALID_PARAMETER_VALUE).*"
)


@contextmanager
def explained() -> Iterator[None]:
    """A fault of the cluster or of the user's own functions keeps its traceback."""
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        text = str(error)
        if module := _NO_MODULE.search(text):
            raise InputError("data.spark.no_cutline", module=module[1]) from error
        reasons = _BAD_DATA.findall(text) or (
            text.splitlines()[:1] if isinstance(error, AnalysisException) else []
        )
        if not reasons:
            raise
        distinct = list(dict.fromkeys(reason.partition(" SQLSTATE")[0].strip()[:300] for reason in reasons))
        raise InputError("data.spark.failed", reason=" ".join(distinct[:2])) from error
