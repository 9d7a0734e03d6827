"""The window: the only Qt in Skytally. One folder a workspace, and shared widgets."""
