"""Fuses the operators under torch.compile."""
