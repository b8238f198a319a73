"""Hubbub's statistics: tallying, decoding, planning, privacy bounds and surveys."""
