"""The policy, the rules and the stored records: the one place that defines the formats."""
