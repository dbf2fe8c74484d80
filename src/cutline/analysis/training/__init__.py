"""What `train` decides and finds without touching a model."""
