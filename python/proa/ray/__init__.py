"""Inference on a Ray cluster: `proa.ray.data` for batch jobs, and `proa.ray.serve` for services.

Both need proa's extra [ray].
"""
