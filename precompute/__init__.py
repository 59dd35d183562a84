"""The science, and the runner that turns a study into a resource."""
