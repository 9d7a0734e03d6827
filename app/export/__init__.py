"""Writes clips, snapshots, tables, map files and reports, which all follow the operator's verdicts.

`formats.py` lists the formats, and says how to add one.
"""
