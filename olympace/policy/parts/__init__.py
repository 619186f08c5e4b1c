"""Small pure parts, from which the presets are composed."""
