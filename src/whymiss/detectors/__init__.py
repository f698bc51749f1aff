"""One adapter per detector family, each turning an image into a Trace; fine-tuning."""
