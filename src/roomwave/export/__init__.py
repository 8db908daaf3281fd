"""Pictures and files for people and for other programs."""
