"""Deals with the computer itself. It needs only the standard library, so it runs before setup."""
