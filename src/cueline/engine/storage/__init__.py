"""What the engine keeps on disk: recordings and journals."""
