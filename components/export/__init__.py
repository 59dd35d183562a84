"""Figures, tables and sites as files."""
