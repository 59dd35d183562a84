"""From sets to candidates: the evidence for each variant, and for each gene."""
