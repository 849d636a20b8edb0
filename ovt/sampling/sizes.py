"""The lengths that layouts keep to, in world units."""

SIZE = 0.9  # every object's width and height
EXTENT = 3  # spots lie within this of the origin on both axes, on a grid of hundredths
SPACING = 1.5 * SIZE  # between any two spots of a pair
SHORTEST_MOVE = 2 * SIZE  # from ground to ground
