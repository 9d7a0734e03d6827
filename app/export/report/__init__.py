"""The report. `contents.py` says all that it holds, as the blocks of `blocks.py`. The HTML and the
PDF only lay those out, so they cannot come to differ."""
