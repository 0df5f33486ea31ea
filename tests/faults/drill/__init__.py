"""Sells to a crowd while servers fail, and then holds what everyone was told against what was kept.

conduct ─► crowds, shops, faults, disasters ─► settle ─► dump ─► a directory ─► evidence ─► checks ─► report
"""
