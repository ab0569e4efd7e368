"""The one output that is watched. Why, the sweeps, patching and the banner all take it from here."""
