"""The pages, and the views that pages and lessons are made of."""
