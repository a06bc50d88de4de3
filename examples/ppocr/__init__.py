"""The steps before and after PP-OCR's two networks, which proa runs."""
