"""The models and inputs that the benchmark and the tests share."""
