"""The names that `import cutline` gives."""

import subprocess
import sys


def test_train_is_the_function_whatever_was_imported_first():
    code = "import cutline, cutline.train.run; assert callable(cutline.train)"
    subprocess.run([sys.executable, "-c", code], check=True)
