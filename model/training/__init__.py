"""What training any network needs: the optimisation loop, and a place for its checkpoints."""
