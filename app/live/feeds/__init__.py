"""The sources of live video, and the threads that read and record them."""
