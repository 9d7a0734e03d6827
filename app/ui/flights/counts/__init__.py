"""The page on which lines and zones are drawn, and their counts are opened and corrected."""
