"""The checks that only a chip can settle."""
