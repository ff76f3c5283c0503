"""Loads the native libraries."""
