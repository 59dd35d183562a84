"""Figure builders: tables in, a Plotly dict out."""
