"""Seeded synthetic people and products, with their truth."""

from er_core.data.generator.folder import generate

__all__ = ["generate"]
