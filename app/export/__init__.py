"""Writes clips, snapshots, tables, map files, reports and studies. All follow the verdicts.

`formats.py` lists the formats, and says how to add one.
"""
