"""The sandwich engine: paths that a decision transformer generates for one scene."""
