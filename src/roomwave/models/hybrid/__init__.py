"""The hybrid engine's denoiser: its inputs, its network, and running it without PyTorch."""
