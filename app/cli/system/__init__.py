"""The commands that open the window, and that check and time this computer."""
