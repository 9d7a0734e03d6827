from functools import partial

from hypothesis import strategies as st

# A CPU runtime that an earlier test used may leave this thread flushing subnormal numbers to zero,
# and Hypothesis then refuses to draw any.
floats = partial(st.floats, allow_subnormal=False)
