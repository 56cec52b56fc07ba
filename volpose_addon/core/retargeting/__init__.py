"""One skeleton's animation on another, whatever their names, units, axes, rolls and rest poses."""
