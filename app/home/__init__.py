"""What Skytally keeps on this computer: its resources, settings and models."""
