"""Puts the files' facts together: what each file can see, which branches are live, which names are own."""
