"""The position-based particle solver, a stage per file. Metres and seconds, with y up.

Particles are float32 arrays with a row per axis, so that plain loops over them vectorise.
"""
