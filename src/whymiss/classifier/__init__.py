"""A ResNet-18, and Grad-CAM of its mistakes."""
