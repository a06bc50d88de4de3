"""OCR libraries from PyPI, run unchanged on their own engines and on proa's stand-ins."""
