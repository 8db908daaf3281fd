"""The networks, their losses and their stored weights."""
