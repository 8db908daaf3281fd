"""WiSER's co-registered dataset: voxels, maps, paths and taps of each scene in one frame."""
