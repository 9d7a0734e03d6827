"""Holds each thing that an operator can do, written once for the window and the command line. An
operation that takes a `Progress` can be cancelled through it, so the window runs it as a job."""
