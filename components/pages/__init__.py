"""The pages: each is a function from a view to Dash components."""
