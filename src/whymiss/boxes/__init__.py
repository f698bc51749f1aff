"""Box maths, statistics, anchors and their coverage."""
