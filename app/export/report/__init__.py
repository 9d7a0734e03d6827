"""Reports. Each is described once, as the blocks of `blocks.py`: that of a flight in `contents.py`.
The HTML, the PDF and the workbook only lay those out, so they cannot come to differ."""
