"""A Faster R-CNN, from torchvision's parts."""
