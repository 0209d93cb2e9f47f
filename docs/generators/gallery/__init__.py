"""Writes the pages and pictures of docs/gallery/. Run it as `python -m docs.generators.gallery`.

The prose, and the meaning of each index, are in `families/`, whose format `entries.py` and
`indices.py` describe. Ids, spaces, time limits, joints and pictures come from the envs themselves.
"""
