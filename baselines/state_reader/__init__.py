"""The state reader: it reads the objects of each scene, and lets the ordering rules give the graph."""
