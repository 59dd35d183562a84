"""A seeded simulator. It writes ordinary input files, a study file that names them, and the planted truth."""
