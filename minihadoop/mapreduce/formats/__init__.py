"""How files become records (`splits`, `readers`), and records become files (`writers`)."""
