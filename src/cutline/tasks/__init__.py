"""Binary, multiclass and ranking: what each reads and sums, and which metrics and baselines it has."""
