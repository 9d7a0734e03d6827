"""Geolocation: projects pixels through the camera to the ground, and says how far off they are.

A short distance is a complex number of metres: east is the real part, and north the imaginary.
"""

import os

# PROJ, in both pyproj and rasterio, would download datum grids if the user's environment said so.
os.environ["PROJ_NETWORK"] = "OFF"
