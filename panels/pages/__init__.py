"""A module for each page or part of one. A page yields sections, which name their controls and panels."""
