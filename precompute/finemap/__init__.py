"""Fine-mapping methods: plain functions on arrays."""
