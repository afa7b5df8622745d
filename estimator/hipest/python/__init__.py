"""What Python source says, without running it. Extraction and `builds` both ask."""
