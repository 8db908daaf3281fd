"""SANDWICH: a decision transformer that generates the ray paths of one scene."""
