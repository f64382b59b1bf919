"""Which records each model gets, and training it once, anywhere."""
