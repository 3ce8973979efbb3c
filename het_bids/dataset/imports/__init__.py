"""Other tools' outputs, taken in place of our own steps."""
