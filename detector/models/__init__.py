"""Defines the networks, as blocks, backbones, necks and heads, and the files that hold them."""
