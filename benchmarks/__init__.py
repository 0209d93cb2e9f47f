"""The scripts behind every published figure and picture. Run one as `python -m benchmarks.NAME`.

Each writes its own tables of docs/results.md, through `results.py`. That page lists the scripts.
"""
