"""The rule `summaries`: parts give way to their formulas, and their errors are followed."""
