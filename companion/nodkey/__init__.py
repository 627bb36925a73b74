"""Nodkey lets an AI operate a computer, one approved step at a time."""
