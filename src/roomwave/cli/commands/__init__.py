"""One module a command, holding a function `command`. A package is a group of commands."""
