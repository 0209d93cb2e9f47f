"""Recovers a scene's shapes from its picture, by fitting circles and rectangles. Nothing is learned.

Points and directions are complex numbers, in pixels, with y upward.
"""
