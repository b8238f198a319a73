"""The `hubbub` command and its pages."""
