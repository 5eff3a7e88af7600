class BenchError(Exception):
    """A run that gives no valid figure: a server did not start, or its replies were wrong."""
