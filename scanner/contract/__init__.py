"""What plugins register, get and return, and what every other step builds on."""
