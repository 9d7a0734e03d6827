"""A retraining run, and the child process in which it runs."""
