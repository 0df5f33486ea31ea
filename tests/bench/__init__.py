"""Measures Seckill in turn with its baselines, on the same requests and the same Redis."""
