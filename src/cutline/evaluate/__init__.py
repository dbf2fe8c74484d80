"""The evaluation, the gate, the threshold search, comparison and monitoring."""
