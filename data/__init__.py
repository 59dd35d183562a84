"""What the data are and how they are read. No model fitting and no Dash."""
