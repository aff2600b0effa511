"""Each figure is a function from runs to a matplotlib Figure."""
