"""New tasks, from a template script or from none, each with a solution."""
