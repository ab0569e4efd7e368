"""Learn: lessons, whose steps name the other pages' panels."""
