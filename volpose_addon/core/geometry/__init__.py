"""Geometry that knows nothing of people: transforms, rays, planes, cameras, clouds and graphs."""
