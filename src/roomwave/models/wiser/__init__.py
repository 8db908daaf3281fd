"""WiSER: a sparse scene encoder with a map decoder and a tap decoder."""
