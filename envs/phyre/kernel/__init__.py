"""A rigid-body simulator for PHYRE's scenes, in Numba.

It gives the results of Erin Catto's Box2D, on which the official simulator runs. PHYRE's scenes are
chaotic, so a verdict can hang on the last bit of a float32: the order of the arithmetic, and the
order in which contacts are solved, are deliberate throughout. Units are metres and seconds.
"""

from pathlib import Path

from envs.core.jit import cached_under, source_hash

_FOLDER = Path(__file__).parent
entry_point = cached_under(source_hash(*_FOLDER.glob("*.py"), _FOLDER.parent / "rules.py"))
