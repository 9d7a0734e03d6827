"""Each thing that an operator can do, written once for the window and the command line."""
